package daemon

import (
	"bufio"
	"bytes"
	"testing"
	"time"
)

func FuzzReceive(f *testing.F) {
	f.Add([]byte("{\"id\":1,\"size\":2}\n{}{\"size\":-1}\n"))
	f.Add([]byte("{\"size\":99999999999}\n"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		w := &wire{in: bufio.NewReader(bytes.NewReader(stream))}
		for frame, err := w.receive(); err == nil; frame, err = w.receive() {
			if len(frame.body) != frame.Size || !bytes.Contains(stream, frame.body) {
				t.Errorf("read %+v from %q", frame, stream)
			}
		}
	})
}

func TestReleasesCompareByVersionAndOtherBuildsByAge(t *testing.T) {
	earlier, later := time.Unix(1, 0), time.Unix(2, 0)
	for _, pair := range [][2]Build{
		{{Version: "1.9.0", Modified: later}, {Version: "1.10.0", Modified: earlier}},
		{{Version: "1.9.0", Modified: earlier}, {Version: "dev", Modified: later}},
	} {
		if old, fresh := pair[0], pair[1]; !fresh.newerThan(old) || old.newerThan(fresh) || fresh.newerThan(fresh) {
			t.Errorf("%v must be newer than %v", fresh, old)
		}
	}
}
