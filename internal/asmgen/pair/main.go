// Command pair generates the AVX2 kernel of package regex.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const width = 32

func main() {
	ConstraintExpr("!purego")
	TEXT("skipBlocksAVX2", NOSPLIT, "func(xs, ys []byte, x, y byte) int")
	xs, ys := Load(Param("xs").Base(), GP64()), Load(Param("ys").Base(), GP64())
	last := Load(Param("xs").Len(), GP64())
	SUBQ(U8(width), last)
	foldBit := GP32()
	MOVL(U32(0x20), foldBit)
	x, y, fold := broadcast(Load(Param("x"), GP32())), broadcast(Load(Param("y"), GP32())), broadcast(foldBit)
	i, found := GP64(), GP64()
	XORQ(i, i)

	Label("block")
	CMPQ(i, last)
	JGT(LabelRef("done"))
	a, b := YMM(), YMM()
	VPOR(Mem{Base: xs, Index: i, Scale: 1}, fold, a)
	VPOR(Mem{Base: ys, Index: i, Scale: 1}, fold, b)
	VPCMPEQB(x, a, a)
	VPCMPEQB(y, b, b)
	VPAND(a, b, a)
	VPMOVMSKB(a, found.As32())
	ADDQ(U8(width), i)
	TESTL(found.As32(), found.As32())
	JZ(LabelRef("block"))
	BSFL(found.As32(), found.As32())
	LEAQ(Mem{Base: i, Index: found, Scale: 1, Disp: -width}, i)

	Label("done")
	VZEROUPPER()
	Store(i, ReturnIndex(0))
	RET()
	Generate()
}

func broadcast(b reg.Register) reg.VecVirtual {
	v := YMM()
	VMOVD(b, v.AsX())
	VPBROADCASTB(v.AsX(), v)
	return v
}
