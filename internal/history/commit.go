package history

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/merkledex/merkledex/chunk"
)

// What is past these limits is not searched. They keep imports of whole libraries
// and generated files from filling the index.
const (
	maxMessageBytes = 64 << 10
	maxLineBytes    = 500
	maxFileBytes    = 32 << 10 // of changed lines
	maxDiffBytes    = 128 << 10
	maxNamedPaths   = 1000
)

// A Commit is what is searched of one commit.
type Commit struct {
	ID      string
	Author  string
	Time    time.Time // when it was written
	Message string
	// Paths holds the changed paths that may be shown, and hidden the others.
	Paths, hidden []string
	// Changes hold the changed lines of some of those files.
	Changes []Change
}

// A Change is the diff of one file, without context: lines that start with "@@", "-" or "+".
type Change struct {
	Path  string
	Lines []byte
}

// logFormat sets a commit apart with NULs, which no message holds and no line of a
// diff starts with.
const logFormat = "%x00%H %at %an%n%B%x00"

var errOutput = errors.New("cannot understand git's output")

// A parser reads what git diff-tree prints with --raw and -U0: for each commit its
// [logFormat], a line for each changed file, and then the patches.
type parser struct {
	in     *bufio.Reader
	admit  func(path string) bool
	commit *Commit

	shown    map[string]bool
	inHunks  bool
	old, new string // the paths of the present patch; empty where the file is absent
	keep     bool   // its lines are wanted
	size     int    // of all lines kept
}

func parse(out io.Reader, admit func(path string) bool, use func(*Commit) error) error {
	p := parser{in: bufio.NewReaderSize(out, 64<<10), admit: admit}
	for {
		next, err := p.in.Peek(1)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if (len(next) == 0 || next[0] == 0) && p.commit != nil {
			if err := use(p.commit); err != nil {
				return err
			}
		}
		switch {
		case len(next) == 0:
			return nil
		case next[0] == 0:
			err = p.readHeader()
		default:
			err = p.readLine()
		}
		if err != nil {
			return err
		}
	}
}

// readUntil passes over what is beyond the reader's buffer.
func (p *parser) readUntil(end byte) ([]byte, error) {
	text, err := p.in.ReadSlice(end)
	if errors.Is(err, bufio.ErrBufferFull) {
		for text = bytes.Clone(text); errors.Is(err, bufio.ErrBufferFull); {
			_, err = p.in.ReadSlice(end)
		}
	} else if err == nil {
		text = text[:len(text)-1]
	}
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%w: it is cut short", errOutput)
	}
	return text, err
}

func (p *parser) readHeader() error {
	_, _ = p.in.Discard(1) // it has been seen
	header, err := p.readUntil(0)
	if err != nil {
		return err
	}
	first, message, _ := strings.Cut(string(header[:min(len(header), maxMessageBytes)]), "\n")
	id, rest, _ := strings.Cut(first, " ")
	seconds, author, _ := strings.Cut(rest, " ")
	if _, ok := parseID(id); !ok {
		return fmt.Errorf("%w: %.80q is no commit", errOutput, id)
	}
	when, _ := strconv.ParseUint(seconds, 10, timeBits) // a broken date must not hide a commit
	p.commit = &Commit{ID: id, Author: author, Time: time.Unix(int64(when), 0).UTC(), Message: strings.TrimSpace(message)}
	p.shown, p.inHunks, p.keep, p.size = map[string]bool{}, false, false, 0
	return nil
}

func (p *parser) readLine() error {
	line, err := p.readUntil('\n')
	if err != nil || len(line) == 0 || p.commit == nil {
		return err
	}
	switch first := line[0]; {
	case p.inHunks && (first == '+' || first == '-' || first == '@'):
		p.addLine(line)
	case bytes.HasPrefix(line, []byte("diff ")):
		p.inHunks, p.old, p.new = false, "", ""
	case p.inHunks:
	case first == ':':
		for _, field := range strings.Split(string(line), "\t")[1:] {
			p.addPath(unquote(field))
		}
	case bytes.HasPrefix(line, []byte("--- ")):
		p.old = patchPath(line)
	case bytes.HasPrefix(line, []byte("+++ ")):
		p.new = patchPath(line)
	case first == '@':
		// Both sides count, since a renamed secret shows as its removed lines.
		p.inHunks, p.keep = true, p.old+p.new != "" && (p.old == "" || p.shown[p.old]) && (p.new == "" || p.shown[p.new])
		if p.keep = p.keep && p.size < maxDiffBytes; p.keep {
			if p.new == "" {
				p.new = p.old
			}
			p.commit.Changes = append(p.commit.Changes, Change{Path: p.new})
			p.addLine(line)
		}
	}
	return nil
}

func (p *parser) addPath(path string) {
	if _, seen := p.shown[path]; seen {
		return
	}
	if p.shown[path] = p.admit(path); p.shown[path] {
		p.commit.Paths = append(p.commit.Paths, path)
	} else {
		p.commit.hidden = append(p.commit.hidden, path)
	}
}

func (p *parser) addLine(line []byte) {
	if !p.keep {
		return
	}
	change := &p.commit.Changes[len(p.commit.Changes)-1]
	line = bytes.TrimSuffix(line[:min(len(line), maxLineBytes)], []byte{'\r'})
	change.Lines = append(append(change.Lines, line...), '\n')
	p.size += len(line) + 1
	p.keep = len(change.Lines) < maxFileBytes && p.size < maxDiffBytes
}

// patchPath reads a line such as "--- a/path".
func patchPath(line []byte) string {
	path := unquote(strings.TrimSuffix(string(line[len("--- "):]), "\t"))
	if path == "/dev/null" {
		return ""
	}
	_, path, _ = strings.Cut(path, "/")
	if path == "" {
		return "\x00" // never shown
	}
	return path
}

// unquote undoes git's quoting, whose escapes are all Go's too.
func unquote(path string) string {
	if strings.HasPrefix(path, `"`) {
		if plain, err := strconv.Unquote(path); err == nil {
			return plain
		}
	}
	return path
}

// chunkBytes is twice a file's, since only whole commits are returned.
const chunkBytes = 3000

// appendDocument appends the text that is indexed: the message, the author, the
// paths and the changed lines. The subject counts as a heading and the message as a comment.
func (c *Commit) appendDocument(text []byte) ([]byte, *chunk.File) {
	f := &chunk.File{}
	text = append(text, c.Message...)
	if subject, _, _ := strings.Cut(c.Message, "\n"); subject != "" {
		whole, name := chunk.Span{End: len(text)}, chunk.Span{End: min(len(subject), maxLineBytes)}
		f.Comments, f.Symbols = []chunk.Span{whole}, []chunk.Symbol{{Span: whole, Kind: chunk.Section, Name: name, Signature: name, Parent: -1}}
	}
	text = append(append(append(text, '\n'), c.Author...), '\n')
	for _, path := range c.Paths[:min(len(c.Paths), maxNamedPaths)] {
		text = append(append(text, path...), '\n')
	}
	head := len(text)
	for _, change := range c.Changes {
		for line := range bytes.Lines(change.Lines) {
			if line[0] == '@' { // keep the declaration that git names, but not the numbers
				_, line, _ = bytes.Cut(line[1:], []byte(" @@"))
			}
			text = append(text, line...)
		}
	}
	for _, part := range [...]chunk.Span{{End: head}, {Start: head, End: len(text)}} {
		for part.Start < part.End {
			end := min(part.Start+chunkBytes, part.End)
			end += bytes.IndexByte(text[end-1:], '\n')
			f.Chunks = append(f.Chunks, chunk.Chunk{Span: chunk.Span{Start: part.Start, End: end}, Symbol: -1})
			part.Start = end
		}
	}
	return text, f
}
