//go:build !amd64 || purego

package main

func addRows(sum *vector, table []vector, rows []uint32, weights []float32) {
	addRowsPortable(sum, table, rows, weights)
}
