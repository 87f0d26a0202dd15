package history

import (
	"maps"
	"strings"
	"sync"

	"github.com/merkledex/merkledex/internal/secret"
	"github.com/merkledex/merkledex/merkle"
)

// A judge says which paths are hidden, and remembers that. It is safe for concurrent use.
type judge struct {
	scanner *merkle.Scanner

	mu        sync.Mutex
	shown     map[string]bool
	witnesses map[string][]byte
}

func newJudge(scanner *merkle.Scanner) *judge {
	return &judge{scanner: scanner, shown: map[string]bool{}, witnesses: map[string][]byte{}}
}

// reason returns why a path is hidden, or "". The rules are today's, whatever they
// were at the commit: a file that was committed by mistake and then ignored stays out.
func (j *judge) reason(path string) string {
	if rule := secret.Match(path); rule != "" {
		return rule
	}
	verdict, err := j.scanner.Admit(path, nil)
	// Where the file has since become a folder or a link, or one of its folders a file,
	// the rules were passed as far as that.
	if err != nil || verdict.Included || verdict.Skip == merkle.Symlink {
		return ""
	}
	return verdict.Reason
}

func (j *judge) admit(path string) bool {
	j.mu.Lock()
	shown, known := j.shown[path]
	j.mu.Unlock()
	if known {
		return shown
	}
	reason := j.reason(path)
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.shown[path] = reason == ""; reason != "" {
		j.witnesses[strings.ToValidUTF8(reason, "")] = []byte(path)
	}
	return reason == ""
}

// stands reports whether each witness is still hidden, and for its reason.
func (j *judge) stands(witnesses map[string][]byte) bool {
	for reason, path := range witnesses {
		if strings.ToValidUTF8(j.reason(string(path)), "") != reason {
			return false
		}
	}
	return true
}

func (j *judge) testimony() map[string][]byte {
	j.mu.Lock()
	defer j.mu.Unlock()
	return maps.Clone(j.witnesses)
}
