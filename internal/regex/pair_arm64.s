//go:build !purego

#include "textflag.h"

// func skipBlocks(xs, ys []byte, x, y byte) int
TEXT ·skipBlocks(SB), NOSPLIT, $0-64
	MOVD  xs_base+0(FP), R0
	MOVD  xs_len+8(FP), R1
	MOVD  ys_base+24(FP), R2
	MOVBU x+48(FP), R3
	MOVBU y+49(FP), R4
	VDUP  R3, V0.B16
	VDUP  R4, V1.B16
	VMOVI $0x20, V2.B16
	MOVD  ZR, R5

block:
	ADD    $16, R5, R6
	CMP    R1, R6
	BGT    done
	VLD1.P 16(R0), [V3.B16]
	VLD1.P 16(R2), [V4.B16]
	VORR   V2.B16, V3.B16, V3.B16
	VORR   V2.B16, V4.B16, V4.B16
	VCMEQ  V0.B16, V3.B16, V3.B16
	VCMEQ  V1.B16, V4.B16, V4.B16
	VAND   V3.B16, V4.B16, V3.B16
	VMOV   V3.D[0], R7
	VMOV   V3.D[1], R8
	ORR    R7, R8, R7
	CBNZ   R7, done
	MOVD   R6, R5
	B      block

done:
	MOVD R5, ret+56(FP)
	RET
