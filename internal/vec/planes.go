package vec

import "encoding/binary"

// Planes hold the signs of rows so that a scan can read some dimensions and skip
// the rest. They are stored on disk, so the layout is the same for every CPU:
//
//	planes = one block per 512 rows
//	block  = one plane per dimension
//	plane  = 64 bytes; bit r/64 of byte r%64 is set if row r is positive
const (
	// PlaneRows is the number of rows in a block of planes.
	PlaneRows = 512

	planeBytes = PlaneRows / 8
	// planesPerStep is the number of planes that the assembly adds at a time.
	planesPerStep = 8
	maxPlanes     = 192 // in a round
)

// PlanesSize returns the number of bytes in the planes of that many rows.
func PlanesSize(rows, width int) int { return (rows + PlaneRows - 1) / PlaneRows * width * planeBytes }

// locate returns the block of a row from its first byte on, and the row's bit.
func locate(planes []byte, row, width int) (column []byte, bit uint) {
	return planes[row/PlaneRows*width*planeBytes:][row%planeBytes : width*planeBytes], uint(row) % PlaneRows / planeBytes
}

// SetSigns replaces the signs of one row with those of v.
func SetSigns(planes []byte, row int, v []int8) {
	column, bit := locate(planes, row, len(v))
	for i, x := range v {
		at := &column[i*planeBytes]
		*at = *at&^(1<<bit) | byte(uint16(-int16(x))>>15)<<bit
	}
}

// Signs sets v to the signs of one row, as 1 for positive and otherwise 0.
func Signs(v []int8, planes []byte, row int) {
	column, bit := locate(planes, row, len(v))
	for i := range v {
		v[i] = int8(column[i*planeBytes] >> bit & 1)
	}
}

// A round is up to 127 of weight for and against a row, as offsets of planes:
// heavy against, heavy for, light for, light against. Heavy ones count double.
type round struct {
	offsets      [maxPlanes]uint32
	heavy, light int // of each kind, in whole steps
}

// tallies are the results for one block.
type tallies struct {
	scores [PlaneRows]int16
	passed [PlaneRows / 64]uint64
}

// count sets the scores to prior plus the round's weights of the bits that are
// set, and marks those over threshold. It prefetches the same planes of next.
func (k kernel) count(out *tallies, prior *[PlaneRows]int16, block, next []byte, r *round, threshold int16) {
	if k == portable {
		countPortable(out, prior, block, r, threshold)
		return
	}
	k.countSIMD(&out.scores[0], &prior[0], &out.passed[0], &block[0], &next[0], &r.offsets[0], r.heavy, r.light, int(threshold))
}

// countPortable keeps bit i of 64 counts in word i. It can only add, so it
// complements the counts to turn from "against" to "for" and back.
func countPortable(out *tallies, prior *[PlaneRows]int16, block []byte, r *round, threshold int16) {
	clear(out.passed[:])
	for at := 0; at < planeBytes; at += 8 {
		var counter slicedCounter
		rest := counter.add(block[at:], r.offsets[:], r.heavy)
		counter.complement()
		rest = counter.add(block[at:], rest, r.heavy)
		copy(counter[1:], counter[:])
		counter[0] = 0
		rest = counter.add(block[at:], rest, r.light)
		counter.complement()
		counter.add(block[at:], rest, r.light)
		counter.transpose()
		for i, bytes := range counter {
			for b := range 8 {
				row := i*planeBytes + at + b
				if out.scores[row] = prior[row] + int16(1-int8(bytes>>(8*b))); out.scores[row] > threshold {
					out.passed[i] |= 1 << (at + b)
				}
			}
		}
	}
}

type slicedCounter [8]uint64

// add adds the first n planes of offsets, and returns the others.
func (c *slicedCounter) add(block []byte, offsets []uint32, n int) []uint32 {
	addThree := func(sum, a, b uint64) (low, carry uint64) { return sum ^ a ^ b, a&b | (a^b)&sum }
	plane := func(i int) uint64 { return binary.LittleEndian.Uint64(block[offsets[i]:]) }
	for i := 0; i < n; i += 4 {
		var a, b, carry uint64
		c[0], a = addThree(c[0], plane(i), plane(i+1))
		c[0], b = addThree(c[0], plane(i+2), plane(i+3))
		c[1], carry = addThree(c[1], a, b)
		for bit := 2; bit < len(c); bit++ {
			c[bit], carry = c[bit]^carry, c[bit]&carry
		}
	}
	return offsets[n:]
}

func (c *slicedCounter) complement() {
	for i := range c {
		c[i] = ^c[i]
	}
}

// transpose leaves in byte b of word i the count that was in bit i of byte b.
func (c *slicedCounter) transpose() {
	for stage, mask := range [...]uint64{0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f} {
		shift := 1 << stage
		for i := range c {
			if i&shift == 0 {
				swap := (c[i]>>shift ^ c[i+shift]) & mask
				c[i], c[i+shift] = c[i]^swap<<shift, c[i+shift]^swap
			}
		}
	}
}
