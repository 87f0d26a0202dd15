package gram

import "slices"

// A Matrix holds filters of one class as columns, so that a query reads one short
// row for each of its grams, whatever the number of files.
type Matrix struct {
	Class, Columns int
	// Read returns the bytes of the matrix from start to end.
	Read func(start, end int) []byte
}

func (m Matrix) stride() int { return (m.Columns + 7) / 8 }

// Size returns the number of bytes in the matrix.
func (m Matrix) Size() int { return m.stride() << m.Class }

// AppendMatrix appends the matrix of filters, which are all of one class.
func AppendMatrix(data []byte, filters [][]byte) []byte {
	m := Matrix{Class: Class(filters[0]), Columns: len(filters)}
	start, stride := len(data), m.stride()
	data = slices.Grow(data, m.Size())[:start+m.Size()]
	for column := range stride {
		group, at := filters[8*column:min(8*column+8, len(filters))], start+column
		for i := range group[0] {
			var square uint64
			for j, filter := range group {
				square |= uint64(filter[i]) << (8 * j & 63)
			}
			square = transpose(square)
			for range 8 {
				data[at], square, at = byte(square), square>>8, at+stride
			}
		}
	}
	return data
}

// Filters returns the filter of each column.
func (m Matrix) Filters() [][]byte {
	data, stride, size := m.Read(0, m.Size()), m.stride(), 1<<m.Class/8
	filters := slices.Collect(slices.Chunk(make([]byte, m.Columns*size), size))
	for column := range stride {
		group, at := filters[8*column:min(8*column+8, len(filters))], column
		for i := range size {
			var square uint64
			for row := range 8 {
				square, at = square|uint64(data[at])<<(8*row), at+stride
			}
			square = transpose(square)
			for _, filter := range group {
				filter[i], square = byte(square), square>>8
			}
		}
	}
	return filters
}

// transpose mirrors an 8 by 8 square of bits, by swapping ever larger corners.
func transpose(x uint64) uint64 {
	swap := func(mask uint64, distance int) {
		differ := (x ^ x>>distance) & mask
		x ^= differ | differ<<distance
	}
	swap(0x00AA00AA00AA00AA, 7)
	swap(0x0000CCCC0000CCCC, 14)
	swap(0x00000000F0F0F0F0, 28)
	return x
}

// Match returns a bit for each column, set if that file may satisfy q.
func (m Matrix) Match(q Query) []byte {
	passed := slices.Repeat([]byte{0xFF}, m.stride())
	m.narrow(passed, q)
	return passed
}

func (m Matrix) narrow(passed []byte, q Query) {
	for _, h := range q.grams {
		start := int(h&(1<<m.Class-1)) * len(passed)
		var left byte
		for i, b := range m.Read(start, start+len(passed)) {
			passed[i] &= b
			left |= passed[i]
		}
		if left == 0 {
			return
		}
	}
	for _, choices := range q.choices {
		before, one := slices.Clone(passed), make([]byte, len(passed))
		clear(passed)
		for _, choice := range choices {
			copy(one, before)
			m.narrow(one, choice)
			for i, b := range one {
				passed[i] |= b
			}
		}
	}
}
