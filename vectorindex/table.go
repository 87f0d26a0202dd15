package vectorindex

import "iter"

// A table finds rows by a hash of something that the store already holds, in a
// quarter of the memory of a map. It probes linearly.
type table struct {
	slots []uint32 // a row plus one, or 0; its length is a power of two
	used  int
	hash  func(row uint32) uint64
}

// candidates yields the rows that may have this hash.
func (t *table) candidates(hash uint64) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		mask := uint64(len(t.slots) - 1)
		for i := hash; t.used > 0 && t.slots[i&mask] != 0 && yield(t.slots[i&mask]-1); {
			i++
		}
	}
}

// reserve makes room for n more rows.
func (t *table) reserve(n int) {
	size := max(len(t.slots), 16)
	for 5*(t.used+n) > 4*size {
		size *= 2
	}
	if old := t.slots; size > len(old) {
		t.slots, t.used = make([]uint32, size), 0
		for _, slot := range old {
			if slot != 0 {
				t.add(slot - 1)
			}
		}
	}
}

func (t *table) add(row uint32) {
	t.reserve(1)
	t.slots[t.slotOf(t.hash(row), 0)] = row + 1
	t.used++
}

// remove takes out a row that is in the table, and still has the same hash.
func (t *table) remove(row uint32) {
	mask := uint64(len(t.slots) - 1)
	hole := t.slotOf(t.hash(row), row+1)
	for i := (hole + 1) & mask; t.slots[i] != 0; i = (i + 1) & mask {
		// A later row moves back unless that would put it before its home.
		if home := t.hash(t.slots[i] - 1); (i-home)&mask >= (i-hole)&mask {
			t.slots[hole], hole = t.slots[i], i
		}
	}
	t.slots[hole] = 0
	t.used--
}

func (t *table) slotOf(hash uint64, content uint32) uint64 {
	mask := uint64(len(t.slots) - 1)
	for t.slots[hash&mask] != content {
		hash++
	}
	return hash & mask
}
