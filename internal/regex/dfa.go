package regex

import (
	"encoding/binary"
	"slices"
	"unicode/utf8"
)

// A state is the offset of its row in the table, or one of these.
type state int32

const (
	unknown state = -1 // also stands for every byte that is not ASCII
	matched state = -2
)

const (
	rowLength = 256
	// cacheBytes bounds what a DFA keeps. Past it, it forgets all and starts again.
	cacheBytes = 8 << 20
)

// A dfa works out its states as a text needs them. State 0 is the start of a line.
type dfa struct {
	machine *machine
	table   []state
	// keys describe the states: the side of the last character, then the threads' places.
	keys   []string
	states map[string]state
	wide   map[wideMove]state
	size   int

	threads, next []thread
	places        []uint32
}

type wideMove struct {
	from state
	r    rune
}

// search returns a place in the first line of text that has a match, which may be
// its end, or -1.
func (d *dfa) search(text []byte) int {
	if d.table == nil {
		d.forget()
	}
	s := state(0)
	for at := 0; at < len(text); {
		if s, at = run(d.table, text, s, at); at == len(text) {
			break
		}
		r, size := decode(text[at:])
		if s = d.move(s, r); s == matched {
			return at
		}
		at += size
	}
	if len(text) > 0 && text[len(text)-1] != '\n' && d.move(s, lineEdge) == matched {
		return len(text)
	}
	return -1
}

// run follows the table until the text ends or a move needs attention.
func run(table []state, text []byte, s state, at int) (state, int) {
	for ; at < len(text); at++ {
		next := table[uint32(s)+uint32(text[at])]
		if next < 0 {
			break
		}
		s = next
	}
	return s, at
}

func (d *dfa) move(from state, r rune) state {
	ascii := r >= 0 && r < utf8.RuneSelf
	if ascii && d.table[from+state(r)] != unknown {
		return d.table[from+state(r)]
	}
	if to, known := d.wide[wideMove{from, r}]; known {
		return to
	}
	key := d.keys[from/rowLength]
	if d.size > cacheBytes {
		d.forget()
		from = d.intern(key)
	}
	to := d.follow(key, r)
	if ascii {
		d.table[from+state(r)] = to
	} else {
		d.wide[wideMove{from, r}], d.size = to, d.size+32
	}
	return to
}

func (d *dfa) follow(key string, r rune) state {
	d.threads = append(d.threads[:0], thread{pc: uint32(d.machine.program.Start)})
	for i := 1; i < len(key); i += 4 {
		d.threads = append(d.threads, thread{pc: binary.LittleEndian.Uint32([]byte(key[i : i+4]))})
	}
	var matchStart int
	if d.next, matchStart = d.machine.step(d.threads, d.next[:0], assertions(side(key[0]), sideOf(r)), r); matchStart >= 0 {
		return matched
	}
	d.places = d.places[:0]
	for _, t := range d.next {
		d.places = append(d.places, t.pc)
	}
	slices.Sort(d.places)
	next := []byte{byte(sideOf(r))}
	for _, pc := range slices.Compact(d.places) {
		next = binary.LittleEndian.AppendUint32(next, pc)
	}
	return d.intern(string(next))
}

func (d *dfa) intern(key string) state {
	s, known := d.states[key]
	if !known {
		s = state(len(d.table))
		d.states[key], d.keys, d.size = s, append(d.keys, key), d.size+4*rowLength+len(key)
		for range rowLength {
			d.table = append(d.table, unknown)
		}
	}
	return s
}

func (d *dfa) forget() {
	d.table, d.keys, d.states, d.wide, d.size = d.table[:0], d.keys[:0], map[string]state{}, map[wideMove]state{}, 0
	d.intern(string([]byte{byte(edgeSide)}))
}
