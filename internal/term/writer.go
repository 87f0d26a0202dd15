package term

import (
	"bufio"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/term"
)

// A Style is the parameters of an SGR sequence.
type Style string

// The styles.
const (
	Bold    Style = "1"
	Faint   Style = "2"
	Green   Style = "32"
	Magenta Style = "35"
	Match   Style = "1;31"
)

// A Writer buffers output to a file that may be a terminal. It is safe for
// concurrent use.
type Writer struct {
	file             *os.File
	terminal, colour bool

	mu     sync.Mutex
	buffer *bufio.Writer
	status bool // a status line is showing
}

// NewWriter honours NO_COLOR and TERM=dumb.
func NewWriter(file *os.File) *Writer {
	terminal := term.IsTerminal(int(file.Fd()))
	return &Writer{
		file: file, terminal: terminal, buffer: bufio.NewWriterSize(file, 32<<10),
		colour: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && enableSequences(file),
	}
}

// IsTerminal reports whether a person is probably reading.
func (w *Writer) IsTerminal() bool { return w.terminal }

// Colour reports whether [Writer.Paint] paints.
func (w *Writer) Colour() bool { return w.colour }

// SetColour overrides what the environment says. Call it before any output.
func (w *Writer) SetColour(on bool) { w.colour = on }

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.buffer.Write(p)
}

// Flush writes what is buffered, and returns the first error of any write.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.buffer.Flush()
}

// Paint returns text, which must be safe to show, in a style.
func (w *Writer) Paint(style Style, text string) string {
	if !w.colour {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Link returns text, which must be safe to show, as a link to the file at an absolute path.
func (w *Writer) Link(path, text string) string {
	if !w.colour {
		return text
	}
	target := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	return "\x1b]8;;" + target.String() + "\x1b\\" + text + "\x1b]8;;\x1b\\"
}

// Status shows ASCII text in place of the last status, on a terminal. Empty text clears it.
func (w *Writer) Status(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.terminal || text == "" && !w.status {
		return
	}
	width, _, err := term.GetSize(int(w.file.Fd()))
	if err != nil || width < 2 {
		width = 80
	}
	// Spaces erase on every terminal. The last column would wrap.
	width = min(width-1, 100)
	_, _ = w.buffer.WriteString("\r" + (text + strings.Repeat(" ", width))[:width] + "\r")
	_ = w.buffer.Flush() // the buffer keeps an error for Flush
	w.status = text != ""
}
