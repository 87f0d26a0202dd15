// Command vec generates the amd64 kernels of internal/vec, whose codes.go
// describes the layout that they read. Run it with go generate in that package.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	blockRows    = 64
	groupColumns = 4
	tableBytes   = 16
	dotStep      = 32
)

func main() {
	ConstraintExpr("!purego")
	dot()
	scoreAVX2()
	scoreAVX512()
	dotsAVX2()
	dotsAVX512()
	fineDots()
	prefetch()
	estimate()
	countAVX2()
	countAVX512()
	Generate()
}

func param(name string) reg.Register { return Load(Param(name), GP64()) }

func zeroed() reg.VecVirtual {
	v := YMM()
	VPXOR(v, v, v)
	return v
}

// dot takes a positive multiple of dotStep components. It widens them first,
// as the byte multiply is unsigned on one side and saturates.
func dot() {
	TEXT("dotSIMD", NOSPLIT, "func(a, b *int8, n int) int32")
	a, b, n := param("a"), param("b"), param("n")
	sums := []reg.VecVirtual{zeroed(), zeroed()}

	Label("step")
	for i, sum := range sums {
		x, y := YMM(), YMM()
		VPMOVSXBW(Mem{Base: a, Disp: 16 * i}, x)
		VPMOVSXBW(Mem{Base: b, Disp: 16 * i}, y)
		VPMADDWD(x, y, x)
		VPADDD(x, sum, sum)
	}
	ADDQ(U8(dotStep), a)
	ADDQ(U8(dotStep), b)
	SUBQ(U8(dotStep), n)
	JNZ(LabelRef("step"))

	VPADDD(sums[1], sums[0], sums[0])
	total, rest := sums[0].AsX(), XMM()
	VEXTRACTI128(U8(1), sums[0], rest)
	VPADDD(rest, total, total)
	for _, swap := range []U8{0b01001110, 0b10110001} {
		VPSHUFD(swap, total, rest)
		VPADDD(rest, total, total)
	}
	result := GP32()
	VMOVD(total, result)
	Store(result, ReturnIndex(0))
	VZEROUPPER()
	RET()
}

const scoreSignature = "func(scores *uint16, passed *uint64, tables, codes *byte, groups, blocks, threshold int)"

// scoreSteps are the parts in which the scoring kernels differ.
type scoreSteps struct {
	startBlock func()
	// column adds one column to the group's byte sums, or starts them.
	column   func(first bool, codes, lowTable, highTable Mem)
	endGroup func()
	endBlock func(scores, passed Mem)
}

// emit writes the loops over blocks and groups.
func (s scoreSteps) emit() {
	scores, passed, codes, blocks := param("scores"), param("passed"), param("codes"), param("blocks")

	Label("block")
	tables, groups := param("tables"), param("groups")
	s.startBlock()

	Label("group")
	for c := range groupColumns {
		low := Mem{Base: tables, Disp: 2 * tableBytes * c}
		s.column(c == 0, Mem{Base: codes, Disp: blockRows * c}, low, low.Offset(tableBytes))
	}
	s.endGroup()
	ADDQ(U32(groupColumns*blockRows), codes)
	ADDQ(U32(groupColumns*2*tableBytes), tables)
	DECQ(groups)
	JNZ(LabelRef("group"))

	s.endBlock(Mem{Base: scores}, Mem{Base: passed})
	ADDQ(U32(2*blockRows), scores)
	ADDQ(U8(8), passed)
	DECQ(blocks)
	JNZ(LabelRef("block"))
	VZEROUPPER()
	RET()
}

// accumulate adds x and y to sum, or starts sum with them.
func accumulate(first bool, x, y, sum reg.VecVirtual) {
	if first {
		VPADDB(x, y, sum)
		return
	}
	VPADDB(x, y, x)
	VPADDB(x, sum, sum)
}

// scoreAVX2 takes a block as two halves of 32 rows.
func scoreAVX2() {
	TEXT("scoreAVX2", NOSPLIT, scoreSignature)
	threshold, nibble, zero := YMM(), YMM(), zeroed()
	VMOVQ(param("threshold"), threshold.AsX())
	VPBROADCASTW(threshold.AsX(), threshold)
	fifteen := GP64()
	MOVQ(U32(15), fifteen)
	VMOVQ(fifteen, nibble.AsX())
	VPBROADCASTB(nibble.AsX(), nibble)

	bytes := [2]reg.VecVirtual{YMM(), YMM()}
	// Unpacking works within 128-bit lanes: a half's first register holds rows
	// 0-7 and 16-23, and its second rows 8-15 and 24-31.
	var words [2][2]reg.VecVirtual

	scoreSteps{
		startBlock: func() {
			for half := range words {
				words[half] = [2]reg.VecVirtual{zeroed(), zeroed()}
			}
		},
		column: func(first bool, codes, lowTable, highTable Mem) {
			lows, highs := YMM(), YMM()
			VBROADCASTI128(lowTable, lows)
			VBROADCASTI128(highTable, highs)
			for half, sum := range bytes {
				low, high := YMM(), YMM()
				VMOVDQU(codes.Offset(32*half), low)
				VPSRLW(U8(4), low, high)
				VPAND(nibble, low, low)
				VPAND(nibble, high, high)
				VPSHUFB(low, lows, low)
				VPSHUFB(high, highs, high)
				accumulate(first, low, high, sum)
			}
		},
		endGroup: func() {
			for half, sum := range bytes {
				wide, w := YMM(), words[half]
				VPUNPCKLBW(zero, sum, wide)
				VPADDW(wide, w[0], w[0])
				VPUNPCKHBW(zero, sum, wide)
				VPADDW(wide, w[1], w[1])
			}
		},
		endBlock: func(scores, passed Mem) {
			for half, w := range words {
				for i, lanes := range []U8{0x20, 0x31} {
					ordered := YMM()
					VPERM2I128(lanes, w[1], w[0], ordered)
					VMOVDQU(ordered, scores.Offset(64*half+32*i))
				}
				VPCMPGTW(w[0], threshold, w[0])
				VPCMPGTW(w[1], threshold, w[1])
				VPACKSSWB(w[1], w[0], w[0])
				mask := GP32()
				VPMOVMSKB(w[0], mask)
				NOTL(mask)
				MOVL(mask, passed.Offset(4*half))
			}
		},
	}.emit()
}

// scoreAVX512 masks no nibbles: VPERMB reads six bits of an index, and a table
// repeated four times makes the upper two irrelevant.
func scoreAVX512() {
	TEXT("scoreAVX512", NOSPLIT, scoreSignature)
	threshold, limit := ZMM(), GP64()
	Load(Param("threshold"), limit)
	VPBROADCASTW(limit.As32(), threshold)
	bytes, words := ZMM(), [2]reg.VecVirtual{ZMM(), ZMM()}

	scoreSteps{
		startBlock: func() {
			for _, w := range words {
				VPXORD(w, w, w)
			}
		},
		column: func(first bool, codes, lowTable, highTable Mem) {
			lows, highs, low, high := ZMM(), ZMM(), ZMM(), ZMM()
			VBROADCASTI32X4(lowTable, lows)
			VBROADCASTI32X4(highTable, highs)
			VMOVDQU64(codes, low)
			VPSRLW(U8(4), low, high)
			VPERMB(lows, low, low)
			VPERMB(highs, high, high)
			accumulate(first, low, high, bytes)
		},
		endGroup: func() {
			wide := ZMM()
			VPMOVZXBW(bytes.AsY(), wide)
			VPADDW(wide, words[0], words[0])
			VEXTRACTI64X4(U8(1), bytes, wide.AsY())
			VPMOVZXBW(wide.AsY(), wide)
			VPADDW(wide, words[1], words[1])
		},
		endBlock: func(scores, passed Mem) {
			const notLess = 5
			for half, w := range words {
				VMOVDQU64(w, scores.Offset(64*half))
				mask := K()
				VPCMPUW(U8(notLess), threshold, w, mask)
				KMOVD(mask, passed.Offset(4*half))
			}
		},
	}.emit()
}
