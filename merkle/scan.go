package merkle

import (
	"context"
	"strings"
	"sync"
)

// A scan runs in three steps. Listing visits the folders in parallel and leaves
// a patch for each, with a job for every file that must be read. Reading fills
// in those files' hashes. Applying the patches then gives the new tree.
type scan struct {
	Request
	*survey
	ctx   context.Context
	fail  context.CancelCauseFunc
	queue queue

	// A watcher sets these, to follow the folders alone. onFolder is called
	// before a folder is listed, and onRepo for each repository that is met.
	onFolder func(path string)
	onRepo   func(*checkout)

	mu   sync.Mutex
	jobs []*job
}

func (s *scan) run(ctx context.Context, scanner *Scanner) (*Tree, error) {
	wanted, err := s.wanted()
	if err != nil {
		return nil, err
	}
	if s.survey, err = scanner.startSurvey(); err != nil {
		return nil, err
	}
	defer s.root.close()
	if s.survey.onRepo = s.onRepo; s.onRepo != nil {
		s.onRepo(s.outer)
	}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	defer s.fail(nil)

	top := &visit{scan: s, want: wanted, whole: wanted.whole}
	top.survey, top.old = s.survey, s.Previous.top()
	s.queue.run(s.workers, top)
	if s.ctx.Err() == nil {
		s.readJobs()
	}
	if s.ctx.Err() != nil {
		return nil, context.Cause(s.ctx)
	}
	root := top.apply(false)
	if s.Previous != nil && root == s.Previous.root {
		return s.Previous, nil
	}
	return &Tree{root: root}, nil
}

// A want is a tree of the paths that a request names. A file in it is read.
type want struct {
	children map[string]*want
	whole    bool // if it is a folder, all of it is scanned
}

func (w *want) child(name string) *want {
	if w == nil {
		return nil
	}
	return w.children[name]
}

func (s *scan) wanted() (*want, error) {
	top := &want{whole: s.Paths == nil}
	for _, paths := range [][]string{s.Paths, s.Reread} {
		for _, path := range paths {
			clean, err := cleanPath(path)
			if err != nil {
				return nil, err
			}
			w := top
			for name := range strings.SplitSeq(clean, "/") {
				if name == "" || name == ".git" {
					break
				}
				if w.children == nil {
					w.children = map[string]*want{}
				}
				if w.children[name] == nil {
					w.children[name] = &want{}
				}
				w = w.children[name]
			}
			w.whole = true
		}
	}
	return top, nil
}

// A task is a piece of listing, which may queue more.
type task interface{ run() }

// A queue runs tasks depth first, which keeps few of them waiting. It starts a
// goroutine only when there is work for it, so a scan of one path needs none.
type queue struct {
	mu      sync.Mutex
	tasks   []task
	spare   int // goroutines that may still be started
	workers sync.WaitGroup
}

// run returns when first and all that it led to are done.
func (q *queue) run(workers int, first task) {
	q.tasks, q.spare = []task{first}, workers-1
	q.work()
	q.workers.Wait()
}

func (q *queue) push(t task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.tasks = append(q.tasks, t)
	if len(q.tasks) > 1 && q.spare > 0 {
		q.spare--
		q.workers.Go(q.work)
	}
}

func (q *queue) work() {
	for t := q.pop(); t != nil; t = q.pop() {
		t.run()
	}
}

func (q *queue) pop() task {
	q.mu.Lock()
	defer q.mu.Unlock()
	last := len(q.tasks) - 1
	if last < 0 {
		q.spare++
		return nil
	}
	t := q.tasks[last]
	q.tasks = q.tasks[:last]
	return t
}
