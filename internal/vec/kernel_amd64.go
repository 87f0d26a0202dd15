//go:build !purego

package vec

import "golang.org/x/sys/cpu"

//go:generate go run -C ../asmgen ./vec -out ../vec/kernel_amd64.s -pkg vec

func bestKernel() kernel {
	switch {
	case !cpu.X86.HasAVX2:
		return portable
	case cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI && cpu.X86.HasAVX512VNNI && cpu.X86.HasAVX512VL:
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

func (k kernel) dotsSIMD(dst *int32, query, values *int8, rows *uint32, n, width int) {
	if k == avx512 {
		dotsAVX512(dst, query, values, rows, n, width)
	} else {
		dotsAVX2(dst, query, values, rows, n, width)
	}
}

//go:noescape
func dotsAVX2(dst *int32, query, values *int8, rows *uint32, n, width int)

//go:noescape
func dotsAVX512(dst *int32, query, values *int8, rows *uint32, n, width int)

//go:noescape
func fineDotsSIMD(dst *int32, query *int16, values *int8, rows *uint32, n, width int)

//go:noescape
func prefetchSIMD(start *byte, rows *uint32, n, stride, size int)

//go:noescape
func estimateSIMD(passed *uint64, scores *int16, gains, anchors, biases *float32, terms *[4]float32, blocks int)

func (k kernel) countSIMD(scores, prior *int16, passed *uint64, block, next *byte, offsets *uint32, heavy, light, threshold int) {
	if k == avx512 {
		countAVX512(scores, prior, passed, block, next, offsets, heavy, light, threshold)
	} else {
		countAVX2(scores, prior, passed, block, next, offsets, heavy, light, threshold)
	}
}

//go:noescape
func countAVX2(scores, prior *int16, passed *uint64, block, next *byte, offsets *uint32, heavy, light, threshold int)

//go:noescape
func countAVX512(scores, prior *int16, passed *uint64, block, next *byte, offsets *uint32, heavy, light, threshold int)
