// Command pool generates the AVX2 kernels of package wordvec.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	dimensions = 256
	lanes      = 8  // int32s in a register
	cacheLine  = 64 // also the number of sums that one pass keeps in registers
)

func main() {
	ConstraintExpr("!purego")
	sumRows()
	quantise()
	Generate()
}

func sumRows() {
	TEXT("sumRowsAVX2", NOSPLIT, "func(sum *[256]int32, vectors []byte, rows []uint32, weights *[256]int32)")
	sum := Load(Param("sum"), GP64())
	vectors := Load(Param("vectors").Base(), GP64())
	rows := Load(Param("rows").Base(), GP64())
	n := Load(Param("rows").Len(), GP64())
	weights := Load(Param("weights"), GP64())
	i, offset, passes := GP64(), GP64(), GP64()
	MOVQ(U32(dimensions/cacheLine), passes)

	Label("pass")
	var totals [cacheLine / lanes]reg.VecVirtual
	for k := range totals {
		totals[k] = YMM()
		VPXOR(totals[k], totals[k], totals[k])
	}
	XORQ(i, i)

	Label("row")
	MOVL(Mem{Base: rows, Index: i, Scale: 4}, offset.As32())
	SHLQ(U8(8), offset)
	ADDQ(vectors, offset)
	Comment("Fetch what the next pass reads of this row.")
	PREFETCHT0(Mem{Base: offset, Disp: 2*cacheLine - 1})
	Comment("A weight's high half is zero, so VPMADDWD is a plain 16-bit multiplication.")
	weight := YMM()
	VPBROADCASTD(Mem{Base: weights, Index: i, Scale: 4}, weight)
	for k, total := range totals {
		x := YMM()
		VPMOVSXBD(Mem{Base: offset, Disp: k * lanes}, x)
		VPMADDWD(weight, x, x)
		VPADDD(x, total, total)
	}
	INCQ(i)
	CMPQ(i, n)
	JLT(LabelRef("row"))

	for k, total := range totals {
		VMOVDQU(total, Mem{Base: sum, Disp: k * lanes * 4})
	}
	ADDQ(U32(cacheLine*4), sum)
	ADDQ(U8(cacheLine), vectors)
	DECQ(passes)
	JNZ(LabelRef("pass"))
	VZEROUPPER()
	RET()
}

func quantise() {
	// Packing works within 128-bit halves; this order undoes the interleaving.
	order := GLOBL("packOrder", RODATA|NOPTR)
	for k, lane := range []uint32{0, 4, 1, 5, 2, 6, 3, 7} {
		DATA(4*k, U32(lane))
	}
	one, limit := ConstData("one", U32(1)), ConstData("limit", F32(127))

	TEXT("quantiseAVX2", NOSPLIT, "func(out *[256]int8, sum *[256]int32)")
	out := Load(Param("out"), GP64())
	sum := Load(Param("sum"), GP64())
	i, peak, x := GP64(), YMM(), YMM()
	VPBROADCASTD(one, peak)
	XORQ(i, i)

	Label("peak")
	VPABSD(Mem{Base: sum, Index: i, Scale: 4}, x)
	VPMAXSD(x, peak, peak)
	ADDQ(U8(lanes), i)
	CMPQ(i, U32(dimensions))
	JLT(LabelRef("peak"))

	Comment("Spread the peak over all lanes, and divide 127 by it.")
	VPERM2I128(U8(1), peak, peak, x)
	VPMAXSD(x, peak, peak)
	for _, swap := range []U8{0b01_00_11_10, 0b10_11_00_01} {
		VPSHUFD(swap, peak, x)
		VPMAXSD(x, peak, peak)
	}
	factor, permutation := YMM(), YMM()
	VCVTDQ2PS(peak, peak)
	VBROADCASTSS(limit, factor)
	VDIVPS(peak, factor, factor)
	VMOVDQU(order, permutation)
	XORQ(i, i)

	Label("scale")
	var v [4]reg.VecVirtual
	for k := range v {
		v[k] = YMM()
		VCVTDQ2PS(Mem{Base: sum, Index: i, Scale: 4, Disp: k * lanes * 4}, v[k])
		VMULPS(factor, v[k], v[k])
		VCVTPS2DQ(v[k], v[k])
	}
	VPACKSSDW(v[1], v[0], v[0])
	VPACKSSDW(v[3], v[2], v[2])
	VPACKSSWB(v[2], v[0], v[0])
	VPERMD(v[0], permutation, v[0])
	VMOVDQU(v[0], Mem{Base: out, Index: i, Scale: 1})
	ADDQ(U8(len(v)*lanes), i)
	CMPQ(i, U32(dimensions))
	JLT(LabelRef("scale"))
	VZEROUPPER()
	RET()
}
