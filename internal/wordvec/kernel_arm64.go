//go:build !purego

package wordvec

//go:noescape
func sumRows(sum *sums, vectors []byte, rows []uint32, weights *[blockRows]int32)

//go:noescape
func quantise(out *[Dimensions]int8, sum *sums)
