package merkle

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/merkledex/merkledex/internal/parallel"
	"github.com/merkledex/merkledex/internal/secret"
)

const (
	sniffLen      = 8000     // how far git looks for a NUL
	firstReadLen  = 64 << 10 // a binary is dropped after this much
	maxPointerLen = 1024     // of a Git LFS pointer
	largeFirst    = 4        // files per worker that are read out of order
)

// A job is a file that must be read to complete its edit.
type job struct {
	fileEdit
	path string
}

// readJobs reads, hashes and visits the files that listing left to be read.
func (s *scan) readJobs() {
	if s.Plan != nil {
		var total int64
		for _, j := range s.jobs {
			total += j.size
		}
		if err := s.Plan(len(s.jobs), total); err != nil {
			s.fail(err)
			return
		}
	}
	orderJobs(s.jobs, largeFirst*s.workers)
	buffers := make([][]byte, s.workers)
	// The caller takes the cause of a failure from the context.
	_ = parallel.Each(len(s.jobs), s.workers, func(worker, i int) error {
		if err := s.ctx.Err(); err != nil {
			return err
		}
		buffers[worker] = s.readJob(worker, s.jobs[i], buffers[worker])
		return nil
	})
}

// readJob returns the buffer for the worker's next job.
func (s *scan) readJob(worker int, j *job, buf []byte) []byte {
	if cap(buf) > 2*DefaultMaxFileSize {
		buf = nil // few files are so large
	}
	buf, err := s.read(j, buf[:0])
	if err != nil && !j.gone {
		s.log.Warn("cannot read a file", "path", j.path, "error", err)
	}
	if j.gone || j.skip != 0 {
		return buf
	}
	if j.hash = Sum(buf); s.Visit != nil {
		if err := s.Visit(worker, j.file(j.path), buf); err != nil {
			s.fail(err)
		}
	}
	return buf
}

// orderJobs puts the n largest jobs first, so that none is left to run alone at
// the end, and the rest in path order.
func orderJobs(jobs []*job, n int) {
	n = min(n, len(jobs))
	slices.SortFunc(jobs, func(a, b *job) int { return cmp.Compare(b.size, a.size) })
	slices.SortFunc(jobs[n:], func(a, b *job) int { return strings.Compare(a.path, b.path) })
}

// read fills in all of j but its hash, and returns the content in buf. The error
// is the cause of the file's being gone or unreadable.
func (v *survey) read(j *job, buf []byte) ([]byte, error) {
	r, in, err := v.root.open(j.path)
	if err == nil && r == nil {
		// It has been replaced since it was listed.
		j.skip, j.stamp, j.gone = Special, unsettled, in.kind == kindDir
		return buf, nil
	}
	if err == nil {
		defer r.Close()
		j.size, j.stamp = in.size, in.settledStamp()
		buf, err = readUpTo(r, buf, in.size, min(firstReadLen, v.maxFileSize+1))
		if err == nil && len(buf) == firstReadLen && !isBinary(buf) {
			buf, err = readUpTo(r, buf, in.size, v.maxFileSize+1)
		}
	}
	if err != nil {
		if j.skip, j.gone = Unreadable, vanished(err); transient(err) {
			j.stamp = unsettled
		}
		return buf, err
	}
	if j.skip = v.skipByContent(buf); j.skip == 0 {
		j.size = int64(len(buf))
	}
	return buf, nil
}

// skipByStat gives the reasons to skip a file that need no read.
func (s *Scanner) skipByStat(path string, in info) Skip {
	switch {
	case in.kind == kindLink:
		return Symlink
	case in.kind != kindFile:
		return Special
	case s.secretRule(path) != "":
		return Secret
	case in.size > s.maxFileSize:
		return TooLarge
	}
	return 0
}

// secretRule returns the entry of the secret list that covers path, or "".
func (s *Scanner) secretRule(path string) string {
	if !strings.Contains(path, "/") {
		path = filepath.Base(s.dir) + "/" + path // the root itself may be ~/.ssh
	}
	return secret.Match(path)
}

func (s *Scanner) skipByContent(content []byte) Skip {
	switch {
	case int64(len(content)) > s.maxFileSize:
		return TooLarge
	case isBinary(content):
		return Binary
	case isPointer(content):
		return LFSPointer
	}
	return 0
}

// isBinary looks for a NUL near the start, as git does. After a UTF-16
// byte-order mark it looks for a NUL character, not a NUL byte.
func isBinary(content []byte) bool {
	head := content[:min(len(content), sniffLen)]
	if !bytes.HasPrefix(head, []byte("\xff\xfe")) && !bytes.HasPrefix(head, []byte("\xfe\xff")) {
		return bytes.IndexByte(head, 0) >= 0 || bytes.HasPrefix(head, []byte("%PDF-"))
	}
	for ; len(head) >= 2; head = head[2:] {
		if head[0]|head[1] == 0 {
			return true
		}
	}
	return false
}

func isPointer(content []byte) bool {
	return len(content) < maxPointerLen &&
		bytes.HasPrefix(content, []byte("version https://git-lfs.github.com/spec/")) &&
		bytes.Contains(content, []byte("\noid sha256:"))
}
