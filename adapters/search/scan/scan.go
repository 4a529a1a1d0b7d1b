// Package scan finds and ranks words in a folder's text files. It keeps no
// index: each search reads the files, in parallel, so it is never stale.
package scan

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"errandry/internal/scrub"
)

// MaxDepth is how many folders deep a scan goes.
const MaxDepth = 100

const (
	batchSize  = 32  // the entries that one worker takes at a time
	maxWorkers = 12  // beyond this the kernel's locks eat the gain
	lead       = 100 // bytes of a long line that are kept before the match
	excerpt    = 400 // and in all
)

// Request is one search.
type Request struct {
	Root       string // an absolute path
	Query      string // words, separated by spaces; at least one
	Limit      int
	Exclude    []string // absolute paths that are never read
	UserIgnore string   // the user's own ignore file, which need not exist
}

// Match is a file's best line.
type Match struct {
	Path  string // from the root, with forward slashes
	Line  int
	Text  string
	score float64
}

// Result is the best matches, in order.
type Result struct {
	Matches []Match
	// Skipped holds the paths that were too large, too deep or unreadable.
	Skipped []string
}

// Search reads every text file under the root that is neither ignored nor
// private. It follows no link.
func Search(ctx context.Context, req Request) (Result, error) {
	root, err := openRoot(req.Root)
	if err != nil {
		return Result{}, err
	}
	s := &scan{ctx: ctx, query: parse(req.Query), limit: req.Limit, root: slashed(req.Root)}
	for _, path := range req.Exclude {
		s.exclude = append(s.exclude, strings.TrimSuffix(slashed(path), "/"))
	}
	s.idle = make(chan *reader, min(runtime.GOMAXPROCS(0), maxWorkers))
	for range cap(s.idle) {
		r := readers.Get().(*reader)
		defer readers.Put(r)
		s.idle <- r
	}
	s.share(nil, func(r *reader) {
		s.walk(r, &visit{folder: root, path: s.root, rules: inherited(req.Root, req.UserIgnore)})
	})
	s.working.Wait()
	slices.Sort(s.result.Skipped)
	return s.result, ctx.Err()
}

type scan struct {
	ctx     context.Context
	query   *query
	limit   int
	root    string
	exclude []string

	idle    chan *reader // one for each worker that has nothing to do
	working sync.WaitGroup

	mu     sync.Mutex
	result Result
}

// visit is an open folder.
type visit struct {
	folder
	path  string
	depth int
	rules rules
	users atomic.Int32
}

func (v *visit) release() {
	if v.users.Add(-1) == 0 {
		v.close()
	}
}

// share hands work to an idle worker if there is one, and otherwise does it.
// Nothing queues, so open folders and memory stay bounded.
func (s *scan) share(own *reader, work func(*reader)) {
	select {
	case other := <-s.idle:
		s.working.Go(func() {
			work(other)
			s.idle <- other
		})
	default:
		work(own)
	}
}

func (s *scan) walk(r *reader, dir *visit) {
	dir.users.Add(1)
	defer dir.release()
	entries, err := dir.list()
	s.skip(dir.path, err)
	for _, name := range ignoreFiles {
		if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name && e.Type().IsRegular() }) {
			file, err := r.text(dir.folder, name)
			s.skip(dir.path+name, err)
			dir.rules = dir.rules.with(dir.path, file)
		}
	}
	for batch := range slices.Chunk(entries, batchSize) {
		dir.users.Add(1)
		s.share(r, func(r *reader) {
			defer dir.release()
			for _, entry := range batch {
				s.take(r, dir, entry)
			}
		})
	}
}

func (s *scan) take(r *reader, dir *visit, entry fs.DirEntry) {
	name := entry.Name()
	path := dir.path + name
	switch {
	case s.ctx.Err() != nil, private(name), slices.Contains(s.exclude, path), dir.rules.ignore(path, name, entry.IsDir()):
	case entry.IsDir() && dir.depth == MaxDepth:
		s.skip(path, errTooLarge)
	case entry.IsDir():
		sub, err := dir.enter(name)
		if s.skip(path, err); err == nil {
			s.walk(r, &visit{folder: sub, path: path + "/", depth: dir.depth + 1, rules: dir.rules})
		}
	case entry.Type().IsRegular():
		data, err := r.text(dir.folder, name)
		if s.skip(path, err); data != nil {
			s.consider(path[len(s.root):], data)
		}
	}
}

// skip records a path that could not be read, unless it has since been deleted.
func (s *scan) skip(path string, err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.result.Skipped = append(s.result.Skipped, path[len(s.root):])
	}
}

// consider keeps the file if it is among the best so far.
func (s *scan) consider(path string, data []byte) {
	score, at := s.query.rank(path, data)
	if score == 0 || holdsKey(data) {
		return
	}
	match := Match{Path: path, score: score}
	s.mu.Lock()
	defer s.mu.Unlock()
	place, _ := slices.BinarySearchFunc(s.result.Matches, match, func(a, b Match) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.Path, b.Path))
	})
	if place < s.limit {
		match.Line, match.Text = 1+bytes.Count(data[:at], []byte("\n")), excerptAt(data, at)
		matches := slices.Insert(s.result.Matches, place, match)
		s.result.Matches = matches[:min(len(matches), s.limit)]
	}
}

func excerptAt(data []byte, at int) string {
	start, end := lineAround(data, at)
	if end-start <= excerpt || at-start <= lead {
		return scrub.Clip(string(data[start:min(end, start+2*excerpt)]), excerpt)
	}
	start = scrub.Boundary(data, at-lead)
	return "…" + scrub.Clip(string(data[start:min(end, start+2*excerpt)]), excerpt)
}
