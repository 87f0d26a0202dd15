package store

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"os"
	"strings"

	"github.com/gofrs/flock"

	"github.com/merkledex/merkledex/internal/segment"
)

// A Strike says how surely a file kills the process that parses it.
type Strike byte

// The strikes. A process may have been killed for any reason, so a file is only
// condemned if it is in the parser when two of them die.
const (
	Clear Strike = iota
	Suspect
	Condemned
)

// A journal holds a strike and a key, and its suffix carries the version of that
// layout. One that a dead process left becomes an empty file, named by the key in
// hex, a dot and the strike.
const (
	journalSuffix = ".journal1"
	journalSize   = 1 + len(segment.Key{})
)

// A Journal records which file one goroutine has in the parser.
type Journal struct {
	file *os.File
	lock *flock.Flock
}

// NewJournal starts a journal. Close it unless the process dies.
func (s *Store) NewJournal() (*Journal, error) {
	path := s.path(parsingFolder, rand.Text()+journalSuffix)
	// Windows bars writes to a locked file, so the lock is a file of its own.
	lock := flock.New(path + lockSuffix)
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		lock.Close()
		return nil, err
	}
	return &Journal{file, lock}, nil
}

// Record notes the strike that a file gets if the process dies now. It is only a
// safety net, so a failure to write does not stop the work.
func (j *Journal) Record(key segment.Key, strike Strike) {
	_, _ = j.file.WriteAt(append([]byte{byte(strike)}, key[:]...), 0)
}

// Close removes the journal.
func (j *Journal) Close() {
	j.file.Close()
	os.Remove(j.file.Name())
	j.lock.Close()
	os.Remove(j.lock.Path())
}

// Strikes returns the files that were in the parser when a process died.
func (s *Store) Strikes() map[segment.Key]Strike {
	strikes := map[segment.Key]Strike{}
	entries, _ := os.ReadDir(s.path(parsingFolder))
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), journalSuffix) {
			s.readJournal(s.path(parsingFolder, entry.Name()), strikes)
			continue
		}
		var key []byte
		var strike Strike
		if _, err := fmt.Sscanf(entry.Name(), "%32x.%d", &key, &strike); err == nil && len(key) == len(segment.Key{}) {
			strikes[segment.Key(key)] = max(strikes[segment.Key(key)], strike)
		}
	}
	return strikes
}

// readJournal takes over a journal if its process is dead.
func (s *Store) readJournal(path string, strikes map[segment.Key]Strike) {
	lock := flock.New(path + lockSuffix)
	if dead, _ := lock.TryLock(); !dead {
		return
	}
	if data, _ := os.ReadFile(path); len(data) == journalSize {
		if strike := Strike(data[0]); strike == Suspect || strike == Condemned {
			key := segment.Key(data[1:])
			strikes[key] = max(strikes[key], strike)
			_ = os.WriteFile(s.strikePath(key, strike), nil, 0o600)
		}
	}
	os.Remove(path)
	lock.Close()
	os.Remove(lock.Path())
}

// Acquit clears a suspect that has been parsed without harm.
func (s *Store) Acquit(key segment.Key) { os.Remove(s.strikePath(key, Suspect)) }

func (s *Store) strikePath(key segment.Key, strike Strike) string {
	return s.path(parsingFolder, fmt.Sprintf("%s.%d", hex.EncodeToString(key[:]), strike))
}
