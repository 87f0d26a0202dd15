package history

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/store"
	"github.com/merkledex/merkledex/internal/view"
	"github.com/merkledex/merkledex/merkle"
)

// The sections that a ledger is stored in.
const (
	stateSection  = iota // JSON
	recordSection        // a record for each commit
	changeSection        // the numbers of each commit's paths, one commit after another
	pathSection          // for each path, a '+' or a '-' for hidden, the path and a NUL
)

// A state says what a ledger is up to date with.
type state struct {
	// Recipe and Detail say how commits were read. A change to either starts afresh.
	Recipe  segment.Recipe `json:"recipe"`
	Detail  Detail         `json:"detail"`
	Head    string         `json:"head"`
	Shallow []string       `json:"shallow"`
	// Pending counts the commits below Head that are still to be read.
	Pending int `json:"pending"`
	// Witnesses has one hidden path for each reason to hide, so that a change of
	// the rules is noticed without judging every path.
	Witnesses map[string][]byte `json:"witnesses"`
}

// An id is a commit's name, of either length.
type id struct {
	sum  [32]byte
	size uint64
}

func parseID(text string) (name id, ok bool) {
	if len(text) != 40 && len(text) != 64 {
		return name, false
	}
	n, err := hex.Decode(name.sum[:], []byte(text))
	name.size = uint64(n)
	return name, err == nil
}

func (n id) String() string { return hex.EncodeToString(n.sum[:n.size]) }

// A record is what is kept of a commit beside its entry.
type record struct {
	id   id
	time int64
	// left is when HEAD stopped reaching the commit, or 0. It is kept for a while,
	// since people switch back.
	left        int64
	first, size uint32 // of its paths in changes
	segment     int32  // or -1 if it changed nothing in the folder
	entry       uint16
	cutOff      bool
	_           byte
}

// viewPath names a commit in the view. The newest sorts first, and so wins a tie.
// No word starts with a digit, so the name matches no query.
func (r *record) viewPath() string {
	return fmt.Sprintf("%0*d%s", timeDigits, int64(1)<<timeBits-r.time, r.id)
}

// A commit's time, in seconds, fits in these.
const timeBits, timeDigits = 37, 12

// key identifies the entry that a commit gives while just these paths may be shown.
func (c *Commit) key() segment.Key {
	sum := merkle.Sum([]byte(c.ID + strings.Join(c.Paths, "\x00")))
	return segment.Key(sum[:])
}

// A ledger lists the commits that have been read.
type ledger struct {
	state
	records  []record
	changes  []uint32
	paths    []string
	hidden   []bool // by path
	numbers  map[string]uint32
	segments []*segment.Segment
}

func readState(m *store.HistoryManifest) (s state) {
	if err := json.Unmarshal(m.Section(stateSection), &s); err != nil {
		blockfile.Fail("state: %v", err)
	}
	return s
}

func copyOf[T any](section []byte) []T {
	items := make([]T, len(section)/len(blockfile.Bytes(make([]T, 1))))
	copy(blockfile.Bytes(items), section)
	return items
}

func readLedger(m *store.HistoryManifest) *ledger {
	l := &ledger{
		state: readState(m), segments: slices.Clone(m.Segments), numbers: map[string]uint32{},
		records: copyOf[record](m.Section(recordSection)), changes: copyOf[uint32](m.Section(changeSection)),
	}
	for entry := range bytes.SplitSeq(m.Section(pathSection), []byte{0}) {
		if len(entry) > 0 {
			l.number(string(entry[1:]), entry[0] == '-')
		}
	}
	return l
}

// number returns the number of a path, which it adds if that is new.
func (l *ledger) number(path string, hidden bool) uint32 {
	n, known := l.numbers[path]
	if !known {
		n = uint32(len(l.paths))
		l.numbers[path], l.paths, l.hidden = n, append(l.paths, path), append(l.hidden, hidden)
	}
	return n
}

func (l *ledger) pathsOf(r *record) []uint32 { return l.changes[r.first:][:r.size] }

// drop forgets the records that match, and the paths that only they had.
func (l *ledger) drop(matches func(*record) bool) {
	if !slices.ContainsFunc(l.records, func(r record) bool { return matches(&r) }) {
		return
	}
	old := *l
	l.records, l.changes, l.paths, l.hidden, l.numbers = nil, nil, nil, nil, map[string]uint32{}
	for _, r := range old.records {
		if was := r; !matches(&was) {
			r.first = uint32(len(l.changes))
			for _, n := range old.pathsOf(&was) {
				l.changes = append(l.changes, l.number(old.paths[n], old.hidden[n]))
			}
			l.records = append(l.records, r)
		}
	}
}

// save stores the ledger with a view of the commits that HEAD reaches.
func (l *ledger) save(ctx context.Context, to store.History) error {
	places := make(map[string]segment.Location, len(l.records))
	for i := range l.records {
		if r := &l.records[i]; r.left == 0 && r.segment >= 0 {
			places[r.viewPath()] = segment.Location{Segment: l.segments[r.segment], Entry: int(r.entry)}
		}
	}
	var paths []byte
	for i, path := range l.paths {
		sign := byte('+')
		if l.hidden[i] {
			sign = '-'
		}
		paths = append(append(append(paths, sign), path...), 0)
	}
	encoded, err := json.Marshal(l.state)
	if err != nil {
		return err
	}
	return to.Commit(ctx, view.Empty().With(places), l.segments, [...][]byte{encoded, blockfile.Bytes(l.records), blockfile.Bytes(l.changes), paths})
}

// touching returns the ids of the commits that changed a path that is shown and accepted.
func (l *ledger) touching(accept func(path string) bool) map[id]bool {
	wanted := make([]bool, len(l.paths))
	for i, path := range l.paths {
		wanted[i] = !l.hidden[i] && accept(path)
	}
	ids := map[id]bool{}
	for i := range l.records {
		if r := &l.records[i]; slices.ContainsFunc(l.pathsOf(r), func(n uint32) bool { return wanted[n] }) {
			ids[r.id] = true
		}
	}
	return ids
}
