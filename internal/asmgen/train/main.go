// Command train generates the kernels of the model's trainer.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const rowBytes = 256 * 4

func main() {
	ConstraintExpr("!purego")
	addRows("addRowsAVX2", YMM, 8)
	addRows("addRowsAVX512", ZMM, 16)
	Generate()
}

// addRows goes over the rows once for each part of the sum that fits in so many registers.
func addRows(name string, vector func() reg.VecVirtual, registers int) {
	TEXT(name, NOSPLIT, "func(sum *[256]float32, table [][256]float32, rows []uint32, weights []float32)")
	sum := Load(Param("sum"), GP64())
	table := Load(Param("table").Base(), GP64())
	rows := Load(Param("rows").Base(), GP64())
	n := Load(Param("rows").Len(), GP64())
	weights := Load(Param("weights").Base(), GP64())
	width := int(vector().Size())
	i, row, passes := GP64(), GP64(), GP64()
	MOVQ(U32(rowBytes/(registers*width)), passes)

	Label("pass")
	totals := make([]reg.VecVirtual, registers)
	for k := range totals {
		totals[k] = vector()
		VMOVUPS(Mem{Base: sum, Disp: k * width}, totals[k])
	}
	XORQ(i, i)

	Label("row")
	MOVL(Mem{Base: rows, Index: i, Scale: 4}, row.As32())
	IMUL3Q(U32(rowBytes), row, row)
	ADDQ(table, row)
	weight := vector()
	VBROADCASTSS(Mem{Base: weights, Index: i, Scale: 4}, weight)
	for k, total := range totals {
		VFMADD231PS(Mem{Base: row, Disp: k * width}, weight, total)
	}
	INCQ(i)
	CMPQ(i, n)
	JLT(LabelRef("row"))

	for k, total := range totals {
		VMOVUPS(total, Mem{Base: sum, Disp: k * width})
	}
	ADDQ(U32(registers*width), sum)
	ADDQ(U32(registers*width), table)
	DECQ(passes)
	JNZ(LabelRef("pass"))
	VZEROUPPER()
	RET()
}
