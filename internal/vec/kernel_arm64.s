//go:build !purego

#include "textflag.h"

// Instructions that Go's assembler lacks. The operands are register numbers.
#define SMULL(m, n, d)  WORD $(0x0e20c000 | (m)<<16 | (n)<<5 | (d)) // Vd.8H = low halves of Vn.16B * Vm.16B
#define SMULL2(m, n, d) WORD $(0x4e20c000 | (m)<<16 | (n)<<5 | (d)) // the same for the high halves
#define SADALP(n, d)    WORD $(0x4e606800 | (n)<<5 | (d))           // Vd.4S += adjacent pairs of Vn.8H
#define CMHS(m, n, d)   WORD $(0x6e603c00 | (m)<<16 | (n)<<5 | (d)) // Vd.8H = Vn.8H >= Vm.8H

// func dotSIMD(a, b *int8, n int) int32
// n is a positive multiple of 32.
TEXT ·dotSIMD(SB), NOSPLIT, $0-28
	MOVD  a+0(FP), R0
	MOVD  b+8(FP), R1
	MOVD  n+16(FP), R2
	VMOVI $0, V16.B16
	VMOVI $0, V17.B16
	VMOVI $0, V18.B16
	VMOVI $0, V19.B16

step:
	VLD1.P 32(R0), [V0.B16, V1.B16]
	VLD1.P 32(R1), [V2.B16, V3.B16]
	SMULL(2, 0, 4)
	SMULL2(2, 0, 5)
	SMULL(3, 1, 6)
	SMULL2(3, 1, 7)
	SADALP(4, 16)
	SADALP(5, 17)
	SADALP(6, 18)
	SADALP(7, 19)
	SUBS   $32, R2
	BNE    step

	VADD  V17.S4, V16.S4, V16.S4
	VADD  V19.S4, V18.S4, V18.S4
	VADD  V18.S4, V16.S4, V16.S4
	VADDV V16.S4, V16
	VMOV  V16.S[0], R0
	MOVW  R0, ret+24(FP)
	RET

// Registers of scoreNEON:
//	V0-V3    a column
//	V4, V5   the tables of its low and high nibbles
//	V8-V11   byte sums of the group
//	V12-V15  scratch
//	V16-V23  16-bit sums of the block
//	V29      the threshold
//	V30      bit i%8 in byte i
//	V31      0x0f in every byte

// LOOKUP adds the scores of 16 rows of a column to their byte sums.
#define LOOKUP(code, scratch, sum) \
	VAND  V31.B16, code.B16, scratch.B16     \
	VUSHR $4, code.B16, code.B16             \
	VTBL  scratch.B16, [V4.B16], scratch.B16 \
	VTBL  code.B16, [V5.B16], code.B16       \
	VADD  scratch.B16, code.B16, code.B16    \
	VADD  code.B16, sum.B16, sum.B16

#define COLUMN \
	VLD1.P 64(R3), [V0.B16, V1.B16, V2.B16, V3.B16] \
	VLD1.P 32(R7), [V4.B16, V5.B16]                 \
	LOOKUP(V0, V12, V8)                             \
	LOOKUP(V1, V13, V9)                             \
	LOOKUP(V2, V14, V10)                            \
	LOOKUP(V3, V15, V11)

// WIDEN moves 16 byte sums into their 16-bit sums.
#define WIDEN(sum, low, high) \
	VUADDW  sum.B8, low.H8, low.H8    \
	VUADDW2 sum.B16, high.H8, high.H8 \
	VMOVI   $0, sum.B16

// ROWBITS turns 16 comparison results into a byte each, holding the row's bit.
#define ROWBITS(low, high) \
	VUZP1 high.B16, low.B16, low.B16 \
	VAND  V30.B16, low.B16, low.B16

// func scoreNEON(scores *uint16, passed *uint64, tables, codes *byte, groups, blocks, threshold int)
TEXT ·scoreNEON(SB), NOSPLIT, $0-56
	MOVD  scores+0(FP), R0
	MOVD  passed+8(FP), R1
	MOVD  tables+16(FP), R2
	MOVD  codes+24(FP), R3
	MOVD  groups+32(FP), R4
	MOVD  blocks+40(FP), R5
	MOVD  threshold+48(FP), R6
	VDUP  R6, V29.H8
	MOVD  $0x8040201008040201, R6
	VDUP  R6, V30.D2
	VMOVI $15, V31.B16
	VMOVI $0, V8.B16
	VMOVI $0, V9.B16
	VMOVI $0, V10.B16
	VMOVI $0, V11.B16

block:
	MOVD  R2, R7
	MOVD  R4, R8
	VMOVI $0, V16.B16
	VMOVI $0, V17.B16
	VMOVI $0, V18.B16
	VMOVI $0, V19.B16
	VMOVI $0, V20.B16
	VMOVI $0, V21.B16
	VMOVI $0, V22.B16
	VMOVI $0, V23.B16

group:
	COLUMN
	COLUMN
	COLUMN
	COLUMN
	WIDEN(V8, V16, V17)
	WIDEN(V9, V18, V19)
	WIDEN(V10, V20, V21)
	WIDEN(V11, V22, V23)
	SUBS $1, R8
	BNE  group

	VST1.P [V16.H8, V17.H8, V18.H8, V19.H8], 64(R0)
	VST1.P [V20.H8, V21.H8, V22.H8, V23.H8], 64(R0)
	CMHS(29, 16, 16)
	CMHS(29, 17, 17)
	CMHS(29, 18, 18)
	CMHS(29, 19, 19)
	CMHS(29, 20, 20)
	CMHS(29, 21, 21)
	CMHS(29, 22, 22)
	CMHS(29, 23, 23)
	ROWBITS(V16, V17)
	ROWBITS(V18, V19)
	ROWBITS(V20, V21)
	ROWBITS(V22, V23)

	// Three rounds of pairwise sums fold every 8 bytes into one.
	VADDP  V18.B16, V16.B16, V16.B16
	VADDP  V22.B16, V20.B16, V20.B16
	VADDP  V20.B16, V16.B16, V16.B16
	VADDP  V16.B16, V16.B16, V16.B16
	VMOV   V16.D[0], R6
	MOVD.P R6, 8(R1)
	SUBS   $1, R5
	BNE    block
	RET
