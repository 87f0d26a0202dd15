//go:build !purego

package main

import "golang.org/x/sys/cpu"

//go:generate go run -C ../../asmgen ./train -out ../cmd/train/kernel_amd64.s

func addRows(sum *vector, table []vector, rows []uint32, weights []float32) {
	switch {
	case len(rows) == 0:
	case cpu.X86.HasAVX512F:
		addRowsAVX512(sum, table, rows, weights[:len(rows)])
	case cpu.X86.HasAVX2 && cpu.X86.HasFMA:
		addRowsAVX2(sum, table, rows, weights[:len(rows)])
	default:
		addRowsPortable(sum, table, rows, weights)
	}
}

//go:noescape
func addRowsAVX2(sum *vector, table []vector, rows []uint32, weights []float32)

//go:noescape
func addRowsAVX512(sum *vector, table []vector, rows []uint32, weights []float32)
