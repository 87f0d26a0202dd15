//go:build !purego

package main

import (
	"testing"

	"golang.org/x/sys/cpu"
)

// TestAddRows covers the widest kernel that the machine has.
func TestAddRowsAVX2(t *testing.T) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		t.Skip("no AVX2")
	}
	checkKernel(t, addRowsAVX2)
}
