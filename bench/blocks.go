package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"errandry/internal/testbed"
)

func blocks(b *bench) {
	b.scope(func() { blockLatency(b) })
	b.scope(func() { largeCatalogs(b) })
}

// paced leaves the pause that a person or a model would, before it times do.
func paced(do func()) func() float64 {
	return func() float64 {
		time.Sleep(400 * time.Millisecond)
		return timed(do)
	}
}

func blockLatency(b *bench) {
	bed := testbed.New(b)
	bed.AddToPath("node")
	client := bed.Connect(nil)
	noted("`echo` at the same pace, which starts no process", "ms", medians(11, paced(func() { client.Action("echo", nil) }))[0])
	for _, script := range []struct{ name, interpreter, file, source string }{
		{"Node", "node", "index.js", `console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0)).params))`},
		{"Python", "python3", "main.py", "import json, sys\nprint(json.dumps(json.load(sys.stdin)['params']))"},
		{"Shell", "sh", "run.sh", `read -r document; echo '{"n":1}'`},
	} {
		interpreter, err := bed.Env.LookPath(script.interpreter)
		testbed.Must(b, err)
		block := func(name, manifest string) func() float64 {
			bed.Write(filepath.Join(bed.Home, "actionblocks", name, script.file), script.source)
			bed.Write(filepath.Join(bed.Home, "actionblocks", name, "actionblock.yaml"), manifest)
			bed.Run("refresh")
			return paced(func() {
				if task := client.Action(name, testbed.Args{"n": 1}); task.Get("result.n").Int() != 1 {
					b.Fatalf("%s", task.Raw)
				}
			})
		}
		ms := medians(11, block(script.name, "confirm: false"), block(script.name+"-readonly", "readonly: true"), paced(func() {
			cold := bed.Program(interpreter, filepath.Join(bed.Home, "actionblocks", script.name, script.file))
			cold.Stdin = strings.NewReader(`{"params":{"n":1}}` + "\n")
			_, err := cold.Output()
			testbed.Must(b, err)
		}))
		for i, kind := range []string{" block", " block in the sandbox"} {
			if script.name == "Shell" {
				under(script.name+kind+", dispatch to result, beyond spawning it bare", "ms", ms[i]-ms[2], 15)
			} else {
				lower(script.name+kind+", dispatch to result, against spawning it cold", "ms", ms[i], ms[2], 10)
			}
		}
	}
}

const benchManifest = `name: block-%d
description: %s
version: 1.0.0
entryPoint: run.sh
metadata:
  author: someone
  tags: [lint, quality]
  inputs:
    - name: files
      type: string[]
      required: true
      description: The files to look at
  outputs:
    - name: report
      type: string
`

func largeCatalogs(b *bench) {
	small, large := testbed.New(b), testbed.New(b)
	save := func(bed *testbed.Bed, i int, description string) {
		bed.Write(fmt.Sprintf(".errandry/actionblocks/%d/actionblock.yaml", i), fmt.Sprintf(benchManifest, i, description))
	}
	start := func(bed *testbed.Bed, count int) func() float64 {
		for i := range count {
			save(bed, i, "One of many")
			testbed.Must(b, os.WriteFile(bed.Path(fmt.Sprintf(".errandry/actionblocks/%d/run.sh", i)), nil, 0o600))
		}
		return func() float64 {
			var client *testbed.Client
			defer func() { client.Close(); bed.Stop() }()
			return timed(func() {
				client = bed.Connect(nil)
				if total := client.Call("catalog", testbed.Args{"query": "block-"}).Get("total").Int(); total != int64(count) {
					b.Fatalf("the catalog has %d of %d blocks", total, count)
				}
			})
		}
	}
	ms := medians(5, start(small, 1000), start(large, 10_000))
	under("Cold start to a first `catalog`, 1,000 blocks", "ms", ms[0], 300)
	under("The same with 10,000 blocks, against ten times that", "ms", ms[1], 10*ms[0])

	client, saves := small.Connect(nil), 0
	shown := func() string {
		return client.Call("catalog", testbed.Args{"name": "block-500"}).Get("entries.0.description").Str
	}
	shown()
	under("A saved manifest is live, among 1,000", "ms", medians(9, paced(func() {
		saves++
		description := fmt.Sprint("Save ", saves)
		for save(small, 500, description); shown() != description; {
			time.Sleep(time.Millisecond)
		}
	}))[0], 200)
}
