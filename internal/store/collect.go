package store

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/merkledex/merkledex/internal/blockfile"
)

// Segments that no manifest names are a cache, which serves a switch back to an
// earlier branch, a moved folder and the work of a killed writer. It may be as
// large as the most that was in use within its lifetime, with these bounds.
const (
	minCacheBytes     = 4 << 20
	smallSegmentBytes = 1 << 20
	maxSmallSegments  = 32
	cacheLifetime     = 14 * 24 * time.Hour
)

// ErrBusy means that a writer is at work in the state folder.
var ErrBusy = errors.New("an index is being built; try again when it is done")

// A Listing describes a stored workspace.
type Listing struct {
	Summary
	// Bytes includes segments that other workspaces share.
	Bytes int64
}

// Workspaces lists the workspaces that can be read, by root.
func (s *Store) Workspaces() []Listing {
	sizes := map[string]int64{}
	for _, file := range s.list(segmentFolder) {
		sizes[file.Name()] = file.Size()
	}
	var all []Listing
	for _, file := range s.list(workspaceFolder) {
		if !strings.HasSuffix(file.Name(), manifestSuffix) {
			continue
		}
		if summary, err := readSummary(s.path(workspaceFolder, file.Name())); err == nil {
			listing := Listing{summary, file.Size()}
			for _, name := range summary.Segments {
				listing.Bytes += sizes[name]
			}
			all = append(all, listing)
		}
	}
	slices.SortFunc(all, func(a, b Listing) int { return cmp.Or(cmp.Compare(a.Root, b.Root), cmp.Compare(a.Model, b.Model)) })
	return all
}

// Collect forgets the workspaces whose folders have gone, and trims the caches or,
// with keepCache false, empties them. It returns [ErrBusy] if anyone holds a pin.
func (s *Store) Collect(keepCache bool) error {
	if err := s.create(); err != nil {
		return err
	}
	lock := s.poolLock()
	if locked, err := lock.TryLock(); err != nil || !locked {
		return cmp.Or(err, ErrBusy)
	}
	defer lock.Close()

	s.sweepHistories()
	used, err := s.sweepWorkspaces()
	if err != nil {
		return err
	}
	var cache []fs.FileInfo
	var usedBytes int64
	for _, file := range s.list(segmentFolder) {
		switch name := file.Name(); {
		case used[name]:
			usedBytes += file.Size()
		case strings.HasSuffix(name, temporarySuffix):
			s.removeSegment(name)
		case !strings.HasSuffix(name, segmentSuffix):
		case !keepCache, strings.HasPrefix(name, draftPrefix), time.Since(file.ModTime()) > cacheLifetime:
			s.removeSegment(name)
		default:
			cache = append(cache, file)
		}
	}
	room := max(s.notePeak(usedBytes, keepCache), minCacheBytes)
	if s.limit > 0 {
		for _, file := range s.list(workspaceFolder) {
			usedBytes += file.Size()
		}
		room = min(room, (s.limit-usedBytes)/2) // the other half is for growth
	}
	s.trim(cache, room)
	if room = 0; keepCache {
		room = s.vectorRoom(usedBytes)
	}
	s.trimVectors(room)
	return nil
}

// notePeak returns the most bytes that have lately been in use. Losing that only
// makes the cache smaller.
func (s *Store) notePeak(used int64, remember bool) (peak int64) {
	path := s.path(segmentFolder + ".peak1")
	if info, err := os.Stat(path); err == nil && remember && time.Since(info.ModTime()) < cacheLifetime {
		text, _ := os.ReadFile(path)
		peak, _ = strconv.ParseInt(string(text), 10, 64)
	}
	if used >= peak {
		_ = os.WriteFile(path, strconv.AppendInt(nil, used, 10), 0o600)
	}
	return max(peak, used)
}

// sweepWorkspaces returns the segments that the remaining workspaces name.
func (s *Store) sweepWorkspaces() (map[string]bool, error) {
	used := map[string]bool{}
	entries, err := os.ReadDir(s.path(workspaceFolder))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		path := s.path(workspaceFolder, entry.Name())
		if strings.HasSuffix(path, temporarySuffix) {
			os.Remove(path)
		}
		if !strings.HasSuffix(path, manifestSuffix) {
			continue
		}
		summary, err := readSummary(path)
		switch {
		case errors.Is(err, blockfile.ErrDamaged):
			os.Remove(path)
		case errors.Is(err, blockfile.ErrVersion), errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err // its segments are unknown, so none may go
		case vanished(summary.Root):
			if err := s.Workspace(summary.Root).Under(summary.Model).Remove(); err != nil {
				return nil, err
			}
		default:
			for _, name := range summary.Segments {
				used[name] = true
			}
		}
	}
	return used, nil
}

func vanished(root string) bool {
	_, err := os.Stat(root)
	return errors.Is(err, fs.ErrNotExist)
}

// trim keeps the most recently used segments that fit. Single edits leave many
// small ones, of which it keeps the newest and the largest.
func (s *Store) trim(cache []fs.FileInfo, room int64) {
	slices.SortFunc(cache, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	cache = slices.DeleteFunc(cache, func(file fs.FileInfo) bool {
		if file.Size() > room {
			s.removeSegment(file.Name())
			return true
		}
		room -= file.Size()
		return false
	})
	small := slices.DeleteFunc(cache, func(file fs.FileInfo) bool { return file.Size() >= smallSegmentBytes })
	if len(small) <= maxSmallSegments {
		return
	}
	older := small[maxSmallSegments/2:]
	slices.SortStableFunc(older, func(a, b fs.FileInfo) int { return cmp.Compare(b.Size(), a.Size()) })
	for _, file := range older[maxSmallSegments/2:] {
		s.removeSegment(file.Name())
	}
}

// removeSegment may fail where a mapped file cannot be deleted. A later collection tries again.
func (s *Store) removeSegment(name string) {
	os.Remove(s.path(segmentFolder, name))
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.segments, name)
}

// markUsed starts the cache lifetime of segments that a workspace has let go.
func (s *Store) markUsed(names []string) {
	now := time.Now()
	for _, name := range names {
		_ = os.Chtimes(s.path(segmentFolder, name), now, now)
	}
}
