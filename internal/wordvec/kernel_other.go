//go:build !(amd64 || arm64) || purego

package wordvec

func sumRows(sum *sums, vectors []byte, rows []uint32, weights *[blockRows]int32) {
	sumRowsPortable(sum, vectors, rows, weights)
}

func quantise(out *[Dimensions]int8, sum *sums) { quantisePortable(out, sum) }
