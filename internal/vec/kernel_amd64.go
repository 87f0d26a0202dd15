//go:build !purego

package vec

import "golang.org/x/sys/cpu"

//go:generate go run -C ../asmgen ./vec -out ../vec/kernel_amd64.s -pkg vec

func bestKernel() kernel {
	switch {
	case !cpu.X86.HasAVX2:
		return portable
	case cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI:
		return avx512
	default:
		return avx2
	}
}

func (k kernel) scoreSIMD(out *batch, tables, codes *byte, groups, blocks, threshold int) {
	if k == avx512 {
		scoreAVX512(&out.scores[0][0], &out.passed[0], tables, codes, groups, blocks, threshold)
	} else {
		scoreAVX2(&out.scores[0][0], &out.passed[0], tables, codes, groups, blocks, threshold)
	}
}

// dotSIMD needs only AVX2: rescoring waits on memory, not on arithmetic.
//
//go:noescape
func dotSIMD(a, b *int8, n int) int32

//go:noescape
func scoreAVX2(scores *uint16, passed *uint64, tables, codes *byte, groups, blocks, threshold int)

//go:noescape
func scoreAVX512(scores *uint16, passed *uint64, tables, codes *byte, groups, blocks, threshold int)
