package history

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/parallel"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/store"
)

const (
	// One git process reads a batch of neighbouring commits, which share its cache of
	// deltas. Filling that is dear, so batches are large, but for the first and last.
	leastBatch, firstBatch, largestBatch = 250, 1000, 8000
	// A build ends a segment at segmentBytes. Later updates leave small ones, which
	// are merged once there are more than maxSmall.
	segmentBytes = 8 << 20
	smallBytes   = 1 << 20
	maxSmall     = 8
	// saveEvery bounds what a killed build loses, and how long others see nothing of it.
	saveEvery = 2 * time.Second
	// keepLeft is how long a commit is kept after HEAD has stopped reaching it.
	keepLeft = 14 * 24 * time.Hour
)

// A doubt is a reason to distrust what is stored.
type doubt int

const (
	noDoubt      doubt = iota
	rulesChanged       // some path is no longer hidden or shown as it was
	damaged
)

// An update brings a ledger up to date. It holds the history's lock.
type update struct {
	*Index
	*ledger
	repo  *repository
	judge *judge

	mu     sync.Mutex // guards the ledger while workers run
	opened []*segment.Segment
	// Of the total commits to be read, some have been seen and fewer are in the ledger.
	total, seen, read int
	saved             time.Time
}

// upToDate needs a [blockfile.Guard].
func (ix *Index) upToDate(m *store.HistoryManifest, repo *repository) bool {
	s := readState(m)
	return s.Recipe == recipe() && s.Detail == repo.detail && s.Head == repo.head && slices.Equal(s.Shallow, repo.shallow) &&
		s.Pending == 0 && newJudge(ix.Scanner).stands(s.Witnesses)
}

// update returns how many commits it read.
func (ix *Index) update(ctx context.Context, repo *repository, d doubt) (read int, err error) {
	if d == noDoubt {
		current := false
		if ix.load(func(m *store.HistoryManifest) error { current = ix.upToDate(m, repo); return nil }) == nil && current {
			return 0, nil
		}
	}
	release, err := ix.Store.Lock(ctx)
	if err != nil {
		return 0, err
	}
	defer release()
	if d != damaged {
		err = ix.load(func(m *store.HistoryManifest) error {
			l := readLedger(m)
			if l.Recipe != recipe() || l.Detail != repo.detail {
				return blockfile.ErrVersion
			}
			if d != noDoubt || !ix.upToDate(m, repo) { // another process may have done it
				read, err = ix.updateLedger(ctx, l, repo, d)
			}
			return err
		})
		if !unusable(err) {
			return read, err
		}
	}
	empty := &ledger{state: state{Recipe: recipe(), Detail: repo.detail}, numbers: map[string]uint32{}}
	err = blockfile.Guard(func() error { read, err = ix.updateLedger(ctx, empty, repo, noDoubt); return err })
	return read, err
}

func (ix *Index) updateLedger(ctx context.Context, l *ledger, repo *repository, d doubt) (read int, err error) {
	u := &update{Index: ix, ledger: l, repo: repo, judge: newJudge(ix.Scanner), saved: time.Now()}
	defer func() {
		for _, s := range u.opened {
			s.File().Close()
		}
	}()
	records := len(l.records)
	if err := u.rejudge(ctx, d); err != nil {
		return 0, err
	}
	now := time.Now().Unix()
	missing, err := u.reach(ctx, now, len(l.records) == records)
	if err != nil {
		return 0, err
	}
	l.Head, l.Shallow, u.total = repo.head, repo.shallow, len(missing)
	l.drop(func(r *record) bool { return r.left != 0 && now-r.left > int64(keepLeft/time.Second) })
	if err = u.readAll(ctx, missing); err == nil {
		err = u.compact(ctx)
	}
	// Finished work is kept, even if the caller has given up.
	saveErr := u.checkpoint(context.WithoutCancel(ctx))
	if saveErr == nil {
		u.Store.Sweep(l.segments)
	}
	return u.read, errors.Join(err, saveErr)
}

// rejudge forgets the commits with a path whose standing has changed.
func (u *update) rejudge(ctx context.Context, d doubt) error {
	if d == noDoubt && u.judge.stands(u.Witnesses) {
		maps.Copy(u.judge.witnesses, u.Witnesses)
		for i, path := range u.paths {
			u.judge.shown[path] = !u.hidden[i]
		}
		return nil
	}
	changed := make([]bool, len(u.paths))
	err := parallel.Each(len(u.paths), u.Workers, func(_, i int) error {
		changed[i] = u.judge.admit(u.paths[i]) == u.hidden[i]
		return ctx.Err()
	})
	old := *u.ledger
	u.drop(func(r *record) bool {
		return slices.ContainsFunc(old.pathsOf(r), func(n uint32) bool { return changed[n] })
	})
	return err
}

// reach marks which commits HEAD reaches, and returns those of them that have not
// been read, newest first. Whole says that no record has been dropped.
func (u *update) reach(ctx context.Context, now int64, whole bool) (missing []string, err error) {
	// From a finished ledger, only the difference of the two heads is walked.
	var listed []string
	difference := whole && u.Pending == 0 && u.Head != "" && u.repo.head != "" && slices.Equal(u.Shallow, u.repo.shallow)
	if difference {
		listed, err = u.repo.lines(ctx, "rev-list", "--left-right", u.Head+"..."+u.repo.head, "--")
		difference = err == nil // the old head may have been pruned
	}
	if !difference {
		u.drop(func(r *record) bool { return r.cutOff != u.repo.isCutOff(r.id.String()) })
		for i := range u.records {
			if r := &u.records[i]; r.left == 0 {
				r.left = now
			}
		}
		if u.repo.head != "" {
			if listed, err = u.repo.lines(ctx, "rev-list", "--left-right", u.repo.head, "--"); err != nil {
				return nil, err
			}
		}
	}
	known := make(map[id]*record, len(u.records))
	for i := range u.records {
		known[u.records[i].id] = &u.records[i]
	}
	for _, line := range listed {
		name, ok := parseID(line[min(1, len(line)):])
		switch r := known[name]; {
		case !ok:
			return nil, errOutput
		case r != nil && line[0] == '<':
			r.left = now
		case r != nil:
			r.left = 0
		case line[0] != '<':
			missing = append(missing, line[1:])
		}
	}
	return missing, nil
}

// A worker turns commits into segments on one goroutine.
type worker struct {
	builder      *segment.Builder
	commits      []Commit // since the last segment, without their text
	entries      []int    // for each of those, or -1
	text, buffer []byte
}

func (u *update) readAll(ctx context.Context, missing []string) error {
	var batches [][]string
	for most := firstBatch; len(missing) > 0; most = largestBatch {
		size := min(max(len(missing)/(2*u.Workers), leastBatch), most, len(missing))
		batches, missing = append(batches, missing[:size]), missing[size:]
	}
	workers := make([]worker, min(u.Workers, len(batches)))
	err := parallel.Each(len(batches), len(workers), func(n, i int) error {
		w := &workers[n]
		if w.builder == nil {
			w.builder = segment.NewBuilder(recipe())
		}
		err := u.repo.read(ctx, batches[i], u.judge.admit, func(c *Commit) error { return u.add(ctx, w, c) })
		if err == nil && i == 0 && len(batches) > len(workers) {
			err = u.flush(ctx, w, true) // the newest commits become searchable soon
		}
		return err
	})
	for i := range workers {
		err = errors.Join(err, u.flush(context.WithoutCancel(ctx), &workers[i], false))
	}
	return err
}

func (u *update) add(ctx context.Context, w *worker, c *Commit) error {
	entry := -1
	if !u.repo.subfolder || len(c.Paths) > 0 || u.repo.detail == Messages {
		text, file := c.appendDocument(w.text[:0])
		if w.text = text; w.builder.Size() > segmentBytes || !w.builder.Fits(1, len(file.Chunks), len(text)) {
			if err := u.flush(ctx, w, true); err != nil {
				return err
			}
		}
		entry = w.builder.Len()
		w.builder.Add(segment.Source{Key: c.key(), Text: text, File: file})
	}
	w.commits, w.entries = append(w.commits, Commit{ID: c.ID, Time: c.Time, Paths: c.Paths, hidden: c.hidden}), append(w.entries, entry)
	if u.Progress != nil {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.seen++
		u.Progress(u.seen, u.total)
	}
	return nil
}

// flush ends a worker's segment and enters its commits in the ledger.
func (u *update) flush(ctx context.Context, w *worker, maySave bool) (err error) {
	commits, entries := w.commits, w.entries
	if w.commits, w.entries = nil, nil; len(commits) == 0 {
		return nil
	}
	var made *segment.Segment
	if w.builder.Len() > 0 {
		w.buffer = w.builder.Finish(w.buffer)
		if made, err = u.Store.PutSegment(context.WithoutCancel(ctx), w.buffer); err != nil {
			return err
		}
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if made != nil {
		u.segments, u.opened = append(u.segments, made), append(u.opened, made)
	}
	for i, c := range commits {
		r := record{time: c.Time.Unix(), first: uint32(len(u.changes)), segment: -1, cutOff: u.repo.isCutOff(c.ID)}
		if r.id, _ = parseID(c.ID); entries[i] >= 0 {
			r.segment, r.entry = int32(len(u.segments)-1), uint16(entries[i])
		}
		for j, path := range slices.Concat(c.Paths, c.hidden) {
			u.changes = append(u.changes, u.number(path, j >= len(c.Paths)))
		}
		r.size = uint32(len(u.changes)) - r.first
		u.records = append(u.records, r)
	}
	first := u.read == 0
	// A save costs more as the ledger grows, so it comes less often.
	const recordsPerSecond = 10_000
	wait := saveEvery + time.Duration(len(u.records))*time.Second/recordsPerSecond
	if u.read += len(commits); maySave && (first || time.Since(u.saved) > wait) {
		return blockfile.Guard(func() error { return u.checkpoint(ctx) })
	}
	return nil
}

func (u *update) checkpoint(ctx context.Context) error {
	u.Pending, u.Witnesses, u.saved = u.total-u.read, u.judge.testimony(), time.Now()
	return u.save(ctx, u.Store)
}

// compact rewrites the segments that are mostly unused and, if many, the small ones.
func (u *update) compact(ctx context.Context) error {
	users := make([][]*record, len(u.segments)) // by segment and entry
	small := 0
	for i, s := range u.segments {
		if users[i] = make([]*record, s.Len()); s.File().Size() < smallBytes {
			small++
		}
	}
	records := slices.Clone(u.records) // the ledger stays whole if a write fails
	for i := range records {
		if r := &records[i]; r.segment >= 0 {
			users[r.segment][r.entry] = r
		}
	}
	var kept []*segment.Segment
	var moving []*record
	builder := segment.NewBuilder(recipe())
	finish := func() error {
		if len(moving) == 0 {
			return nil
		}
		made, err := u.Store.PutSegment(ctx, builder.Finish(nil))
		if err != nil {
			return err
		}
		for entry, r := range moving {
			r.segment, r.entry = int32(len(kept)), uint16(entry)
		}
		kept, u.opened, moving = append(kept, made), append(u.opened, made), nil
		return nil
	}
	for i, s := range u.segments {
		live := slices.DeleteFunc(slices.Clone(users[i]), func(r *record) bool { return r == nil })
		if 2*len(live) >= s.Len() && (small <= maxSmall || s.File().Size() >= smallBytes) {
			for _, r := range live {
				r.segment = int32(len(kept))
			}
			kept = append(kept, s)
			continue
		}
		if builder.Size() > segmentBytes || !builder.Fits(s.Len(), s.Rows(), s.PostingCount()) {
			if err := finish(); err != nil {
				return err
			}
		}
		builder.Copy(s, func(entry int) bool { return users[i][entry] != nil })
		moving = append(moving, live...)
	}
	if err := finish(); err != nil {
		return err
	}
	u.records, u.segments = records, kept
	return nil
}
