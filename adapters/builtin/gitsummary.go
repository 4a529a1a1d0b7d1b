package builtin

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"errandry/adapters"
	"errandry/internal/git"
	"errandry/internal/scrub"
)

const summaryInput = `{"type":"object","properties":{"commits":{"type":"integer","minimum":0,"maximum":100,"default":5,"description":"How many of the latest commits to list"}},"additionalProperties":false}`

// listedChanges bounds the files that a summary names. Changed counts them all.
const listedChanges = 100

type summary struct {
	Branch   string   `json:"branch"`
	Upstream string   `json:"upstream,omitempty"`
	Ahead    int      `json:"ahead,omitempty"`
	Behind   int      `json:"behind,omitempty"`
	Changed  int      `json:"changed"`
	Changes  []change `json:"changes"`
	Commits  []commit `json:"commits"`
}

type change struct {
	Path   string `json:"path"`
	Status string `json:"status"`
	Staged bool   `json:"staged,omitempty"`
}

type commit struct {
	Hash    string `json:"hash"`
	Date    string `json:"date"`
	Author  string `json:"author"`
	Subject string `json:"subject"`
}

func summarize(ctx context.Context, job *adapters.Job) (any, error) {
	input := struct{ Commits float64 }{5}
	if err := json.Unmarshal(job.Input, &input); err != nil {
		return nil, err
	}
	repo, err := git.Open(ctx, job.Env, job.Dir)
	if err != nil {
		return nil, err
	}
	status, err := repo.Run(ctx, "status", "--porcelain=v2", "--branch", "--no-renames", "-z")
	if err != nil {
		return nil, err
	}
	s := summary{Changes: []change{}, Commits: []commit{}}
	lines := git.Fields(status)
	for _, line := range lines {
		s.read(line)
	}
	if slices.Contains(lines, "# branch.oid (initial)") {
		return s, nil
	}
	log, err := repo.Run(ctx, "log", "-z", "--format=%h%x00%aI%x00%an%x00%s", fmt.Sprint("--max-count=", int(input.Commits)))
	if err != nil {
		return nil, err
	}
	for f := range slices.Chunk(git.Fields(log), 4) {
		s.Commits = append(s.Commits, commit{f[0], f[1], scrub.Line(f[2], 100), scrub.Line(f[3], 200)})
	}
	return s, nil
}

// read takes one record of git's status, in version 2 of its porcelain format.
func (s *summary) read(line string) {
	var found change
	switch kind, rest, _ := strings.Cut(line, " "); kind {
	case "#":
		switch key, value, _ := strings.Cut(rest, " "); key {
		case "branch.head":
			s.Branch = value
		case "branch.upstream":
			s.Upstream = value
		case "branch.ab":
			_, _ = fmt.Sscanf(value, "+%d -%d", &s.Ahead, &s.Behind)
		}
		return
	case "?":
		found = change{Path: rest, Status: "untracked"}
	case "u":
		found = change{Path: strings.SplitN(rest, " ", 10)[9], Status: "conflicted"}
	default:
		found = change{Path: strings.SplitN(rest, " ", 8)[7], Status: "modified", Staged: rest[0] != '.'}
		if strings.Contains(rest[:2], "D") {
			found.Status = "deleted"
		} else if strings.Contains(rest[:2], "A") {
			found.Status = "added"
		}
	}
	if s.Changed++; s.Changed <= listedChanges {
		s.Changes = append(s.Changes, found)
	}
}
