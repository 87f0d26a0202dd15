package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	rowsPerStep = 4
	lineBytes   = 64
)

// dotsSteps are the parts in which the kernels for rows of a matrix differ.
type dotsSteps struct {
	vector    func() reg.VecVirtual
	stride    uint8 // components in one step
	queryBits uint8
	// load reads the query's part of a step, and returns what adds a row's to its sum.
	load func(query Mem) func(row Mem, sum reg.VecVirtual)
	// excess, if not nil, holds what must be taken from every sum.
	excess reg.VecVirtual
}

// emit takes rows four at a time: they share the loads of the query and the
// final additions, and their cache misses overlap.
func (s dotsSteps) emit() {
	dst, query, values := param("dst"), param("query"), param("values")
	rows, n, width := param("rows"), param("n"), param("width")

	Label("rows")
	var starts [rowsPerStep]reg.GPVirtual
	var sums [rowsPerStep]reg.VecVirtual
	for i := range starts {
		starts[i], sums[i] = GP64(), s.vector()
		MOVL(Mem{Base: rows, Disp: 4 * i}, starts[i].As32())
		IMULQ(width, starts[i])
		ADDQ(values, starts[i])
		VPXOR(sums[i].AsX(), sums[i].AsX(), sums[i].AsX())
	}
	at := GP64()
	XORL(at.As32(), at.As32())

	Label("step")
	add := s.load(Mem{Base: query, Index: at, Scale: s.queryBits / 8})
	for i, start := range starts {
		add(Mem{Base: start, Index: at, Scale: 1}, sums[i])
	}
	ADDQ(U8(s.stride), at)
	CMPQ(at, width)
	JB(LabelRef("step"))

	total := totals(sums)
	if s.excess != nil {
		VPSUBD(s.excess, total, total)
	}
	VMOVDQU(total, Mem{Base: dst})
	ADDQ(U8(4*rowsPerStep), dst)
	ADDQ(U8(4*rowsPerStep), rows)
	SUBQ(U8(rowsPerStep), n)
	JNZ(LabelRef("rows"))
	VZEROUPPER()
	RET()
}

// totals adds up the lanes of each of four registers, into the lanes of one.
func totals(sums [rowsPerStep]reg.VecVirtual) reg.VecVirtual {
	var halves [rowsPerStep]reg.Register
	for i, sum := range sums {
		if halves[i] = sum.AsY(); sum.Size() == lineBytes {
			upper := YMM()
			VEXTRACTI64X4(U8(1), sum, upper)
			VPADDD(upper, halves[i], halves[i])
		}
	}
	type instruction func(...Op)
	fold := func(low, high instruction, a, b reg.Register) {
		other := YMM()
		high(b, a, other)
		low(b, a, a)
		VPADDD(other, a, a)
	}
	fold(VPUNPCKLDQ, VPUNPCKHDQ, halves[0], halves[1])
	fold(VPUNPCKLDQ, VPUNPCKHDQ, halves[2], halves[3])
	fold(VPUNPCKLQDQ, VPUNPCKHQDQ, halves[0], halves[2])
	total := XMM()
	VEXTRACTI128(U8(1), halves[0], total)
	VPADDD(sums[0].AsX(), total, total)
	return total
}

func dotsSignature(query string) string {
	return "func(dst *int32, query *" + query + ", values *int8, rows *uint32, n, width int)"
}

// dotsAVX2 moves the query's signs onto the row, as the byte multiply wants
// one side unsigned. Without -128, its pairs cannot saturate.
func dotsAVX2() {
	TEXT("dotsAVX2", NOSPLIT, dotsSignature("int8"))
	ones := YMM()
	VPCMPEQW(ones, ones, ones)
	VPSRLW(U8(15), ones, ones)
	dotsSteps{vector: YMM, stride: 32, queryBits: 8, load: func(query Mem) func(Mem, reg.VecVirtual) {
		signs, sizes := YMM(), YMM()
		VMOVDQU(query, signs)
		VPABSB(signs, sizes)
		return func(row Mem, sum reg.VecVirtual) {
			x := YMM()
			VMOVDQU(row, x)
			VPSIGNB(signs, x, x)
			VPMADDUBSW(x, sizes, x)
			VPMADDWD(ones, x, x)
			VPADDD(x, sum, sum)
		}
	}}.emit()
}

// dotsAVX512 makes the row unsigned by adding 128, which adds 128 times the
// sum of the query to the product.
func dotsAVX512() {
	TEXT("dotsAVX512", NOSPLIT, dotsSignature("int8"))
	offset, excess, constant := ZMM(), ZMM(), GP32()
	MOVL(U32(128), constant)
	VPBROADCASTB(constant, offset)
	VPXORD(excess, excess, excess)
	query, left := param("query"), param("width")
	Label("excess")
	VPDPBUSD(Mem{Base: query}, offset, excess)
	ADDQ(U8(lineBytes), query)
	SUBQ(U8(lineBytes), left)
	JNZ(LabelRef("excess"))
	copies := [rowsPerStep]reg.VecVirtual{ZMM(), ZMM(), ZMM(), ZMM()}
	for _, c := range copies {
		VMOVDQA64(excess, c)
	}

	dotsSteps{vector: ZMM, stride: 64, queryBits: 8, excess: totals(copies), load: func(query Mem) func(Mem, reg.VecVirtual) {
		q := ZMM()
		VMOVDQU64(query, q)
		return func(row Mem, sum reg.VecVirtual) {
			x := ZMM()
			VPXORD(row, offset, x)
			VPDPBUSD(q, x, sum)
		}
	}}.emit()
}

// fineDots needs only AVX2: it serves rescoring, which waits on memory.
func fineDots() {
	TEXT("fineDotsSIMD", NOSPLIT, dotsSignature("int16"))
	dotsSteps{vector: YMM, stride: 32, queryBits: 16, load: func(query Mem) func(Mem, reg.VecVirtual) {
		halves := []reg.VecVirtual{YMM(), YMM()}
		for i, q := range halves {
			VMOVDQU(query.Offset(32*i), q)
		}
		return func(row Mem, sum reg.VecVirtual) {
			for i, q := range halves {
				x := YMM()
				VPMOVSXBW(row.Offset(16*i), x)
				VPMADDWD(q, x, x)
				VPADDD(x, sum, sum)
			}
		}
	}}.emit()
}

func prefetch() {
	TEXT("prefetchSIMD", NOSPLIT, "func(start *byte, rows *uint32, n, stride, size int)")
	start, rows, n, stride, size := param("start"), param("rows"), param("n"), param("stride"), param("size")
	Label("row")
	at, end := GP64(), GP64()
	MOVL(Mem{Base: rows}, at.As32())
	IMULQ(stride, at)
	ADDQ(start, at)
	LEAQ(Mem{Base: at, Index: size, Scale: 1}, end)
	ANDQ(I8(-lineBytes), at)
	Label("line")
	PREFETCHT1(Mem{Base: at})
	ADDQ(U8(lineBytes), at)
	CMPQ(at, end)
	JB(LabelRef("line"))
	ADDQ(U8(4), rows)
	DECQ(n)
	JNZ(LabelRef("row"))
	RET()
}

// estimate marks the rows that reach the threshold, 64 to a block. It fuses no
// multiply with an add, so that it rounds as other CPUs do.
func estimate() {
	TEXT("estimateSIMD", NOSPLIT,
		"func(passed *uint64, scores *int16, gains, anchors, biases *float32, terms *[4]float32, blocks int)")
	passed, scores := param("passed"), param("scores")
	gains, anchors, biases := param("gains"), param("anchors"), param("biases")
	terms, blocks := param("terms"), param("blocks")
	step, offset, along, threshold := YMM(), YMM(), YMM(), YMM()
	for i, term := range []reg.VecVirtual{step, offset, along, threshold} {
		VBROADCASTSS(Mem{Base: terms, Disp: 4 * i}, term)
	}

	Label("block")
	for i := range blockRows / 8 {
		x, y, mask := YMM(), YMM(), GP32()
		VPMOVSXWD(Mem{Base: scores, Disp: 16 * i}, x)
		VCVTDQ2PS(x, x)
		VMULPS(step, x, x)
		VADDPS(offset, x, x)
		VMULPS(Mem{Base: gains, Disp: 32 * i}, x, x)
		VMULPS(Mem{Base: anchors, Disp: 32 * i}, along, y)
		VADDPS(y, x, x)
		VSUBPS(Mem{Base: biases, Disp: 32 * i}, x, x)
		const greaterOrEqual = 0x1d
		VCMPPS(U8(greaterOrEqual), threshold, x, x)
		VMOVMSKPS(x, mask)
		MOVB(mask.As8(), Mem{Base: passed, Disp: i})
	}
	for _, floats := range []reg.Register{gains, anchors, biases} {
		ADDQ(U32(4*blockRows), floats)
	}
	ADDQ(U32(2*blockRows), scores)
	ADDQ(U8(8), passed)
	DECQ(blocks)
	JNZ(LabelRef("block"))
	VZEROUPPER()
	RET()
}
