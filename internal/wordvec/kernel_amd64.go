//go:build !purego

package wordvec

import "golang.org/x/sys/cpu"

//go:generate go run -C ../asmgen ./pool -out ../wordvec/kernel_amd64.s

func sumRows(sum *sums, vectors []byte, rows []uint32, weights *[blockRows]int32) {
	if cpu.X86.HasAVX2 {
		sumRowsAVX2(sum, vectors, rows, weights)
		return
	}
	sumRowsPortable(sum, vectors, rows, weights)
}

func quantise(out *[Dimensions]int8, sum *sums) {
	if cpu.X86.HasAVX2 {
		quantiseAVX2(out, sum)
		return
	}
	quantisePortable(out, sum)
}

//go:noescape
func sumRowsAVX2(sum *sums, vectors []byte, rows []uint32, weights *[blockRows]int32)

//go:noescape
func quantiseAVX2(out *[Dimensions]int8, sum *sums)
