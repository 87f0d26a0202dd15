package vec

import "unsafe"

// WidthStep divides the width of every [Matrix], so that a row is whole cache lines.
const WidthStep = 64

// rowsPerStep is the number of rows that the assembly takes at a time.
const rowsPerStep = 4

// A Matrix is rows of Width components, one after another. As in the output of
// [Quantize], none is -128.
type Matrix struct {
	Values []int8
	Width  int
}

// Row returns one row.
func (m Matrix) Row(row uint32) []int8 { return m.Values[int(row)*m.Width:][:m.Width] }

// Dots sets dst[i] to the dot product of query, which has no -128, and row rows[i].
func (m Matrix) Dots(dst []int32, query []int8, rows []uint32) { dots(active, m, dst, query, rows) }

// FineDots is like Dots, for a query of 16 bits, whose rounding error is
// negligible. The caller scales it so that no sum overflows.
func (m Matrix) FineDots(dst []int32, query []int16, rows []uint32) {
	dots(active, m, dst, query, rows)
}

func dots[T int8 | int16](k kernel, m Matrix, dst []int32, query []T, rows []uint32) {
	if len(rows) == 0 {
		return
	}
	var last uint32
	for _, row := range rows {
		last = max(last, row)
	}
	if len(dst) < len(rows) || len(query) != len(m.Row(last)) || m.Width == 0 || m.Width%WidthStep != 0 {
		panic("vec: Dots of slices whose sizes do not match")
	}
	if k == portable {
		for i, row := range rows {
			dst[i] = dotPortable(query, m.Row(row))
		}
		return
	}
	whole := len(rows) &^ (rowsPerStep - 1)
	if whole > 0 {
		dotsSIMD(k, m, &dst[0], &query[0], &rows[0], whole)
	}
	if rest := rows[whole:]; len(rest) > 0 {
		var sums [rowsPerStep]int32
		padded := [rowsPerStep]uint32{rest[0], rest[len(rest)/2], rest[len(rest)-1], rest[0]}
		dotsSIMD(k, m, &sums[0], &query[0], &padded[0], rowsPerStep)
		copy(dst[whole:len(rows)], sums[:])
	}
}

func dotsSIMD[T int8 | int16](k kernel, m Matrix, dst *int32, query *T, rows *uint32, n int) {
	if unsafe.Sizeof(*query) == 1 {
		k.dotsSIMD(dst, (*int8)(unsafe.Pointer(query)), &m.Values[0], rows, n, m.Width)
	} else {
		fineDotsSIMD(dst, (*int16)(unsafe.Pointer(query)), &m.Values[0], rows, n, m.Width)
	}
}

// Prefetch starts to load into the cache these rows of a table that has width
// items in a row. It never faults.
func Prefetch[T any](table []T, width int, rows []uint32) {
	// The CPU follows a longer row by itself.
	const maxBytes = 512
	if len(rows) > 0 && len(table) > 0 {
		stride := width * int(unsafe.Sizeof(table[0]))
		prefetchSIMD((*byte)(unsafe.Pointer(&table[0])), &rows[0], len(rows), stride, min(stride, maxBytes))
	}
}
