//go:build !purego

#include "textflag.h"

// Instructions that Go's assembler lacks. The operands are register numbers.
#define SMULL(m, n, d)  WORD $(0x0e20c000 | (m)<<16 | (n)<<5 | (d)) // Vd.8H = low halves of Vn.16B * Vm.16B
#define SMULL2(m, n, d) WORD $(0x4e20c000 | (m)<<16 | (n)<<5 | (d)) // the same for the high halves
#define SADALP(n, d)    WORD $(0x4e606800 | (n)<<5 | (d))           // Vd.4S += adjacent pairs of Vn.8H
#define CMHS(m, n, d)   WORD $(0x6e603c00 | (m)<<16 | (n)<<5 | (d)) // Vd.8H = Vn.8H >= Vm.8H
#define SXTL(n, d)      WORD $(0x0f08a400 | (n)<<5 | (d))           // Vd.8H = low half of Vn.16B
#define SXTL2(n, d)     WORD $(0x4f08a400 | (n)<<5 | (d))           // the same for the high half
#define SXTLW(n, d)     WORD $(0x0f10a400 | (n)<<5 | (d))           // Vd.4S = low half of Vn.8H
#define SXTLW2(n, d)    WORD $(0x4f10a400 | (n)<<5 | (d))           // the same for the high half
#define SADDW(m, n, d)  WORD $(0x0e201000 | (m)<<16 | (n)<<5 | (d)) // Vd.8H = Vn.8H + low half of Vm.16B
#define SADDW2(m, n, d) WORD $(0x4e201000 | (m)<<16 | (n)<<5 | (d)) // the same for the high half
#define CMGT(m, n, d)   WORD $(0x4e603400 | (m)<<16 | (n)<<5 | (d)) // Vd.8H = Vn.8H > Vm.8H
#define SMLAL(m, n, d)  WORD $(0x0e608000 | (m)<<16 | (n)<<5 | (d)) // Vd.4S += low halves of Vn.8H * Vm.8H
#define SMLAL2(m, n, d) WORD $(0x4e608000 | (m)<<16 | (n)<<5 | (d)) // the same for the high halves
#define SCVTF4(n, d)    WORD $(0x4e21d800 | (n)<<5 | (d))           // Vd.4S = Vn.4S as floats
#define FMUL4(m, n, d)  WORD $(0x6e20dc00 | (m)<<16 | (n)<<5 | (d)) // Vd.4S = Vn.4S * Vm.4S
#define FADD4(m, n, d)  WORD $(0x4e20d400 | (m)<<16 | (n)<<5 | (d)) // Vd.4S = Vn.4S + Vm.4S
#define FSUB4(m, n, d)  WORD $(0x4ea0d400 | (m)<<16 | (n)<<5 | (d)) // Vd.4S = Vn.4S - Vm.4S
#define FCMGE4(m, n, d) WORD $(0x6e20e400 | (m)<<16 | (n)<<5 | (d)) // Vd.4S = Vn.4S >= Vm.4S

// A dot product is summed in V16-V19.
#define DOTSTART \
	VMOVI $0, V16.B16 \
	VMOVI $0, V17.B16 \
	VMOVI $0, V18.B16 \
	VMOVI $0, V19.B16

// DOTSTEP takes 32 bytes from each of a and b.
#define DOTSTEP(a, b) \
	VLD1.P 32(a), [V0.B16, V1.B16] \
	VLD1.P 32(b), [V2.B16, V3.B16] \
	SMULL(2, 0, 4)                 \
	SMULL2(2, 0, 5)                \
	SMULL(3, 1, 6)                 \
	SMULL2(3, 1, 7)                \
	SADALP(4, 16)                  \
	SADALP(5, 17)                  \
	SADALP(6, 18)                  \
	SADALP(7, 19)

#define DOTEND(total) \
	VADD  V17.S4, V16.S4, V16.S4 \
	VADD  V19.S4, V18.S4, V18.S4 \
	VADD  V18.S4, V16.S4, V16.S4 \
	VADDV V16.S4, V16            \
	VMOV  V16.S[0], total

// func dotSIMD(a, b *int8, n int) int32
// n is a positive multiple of 32.
TEXT ·dotSIMD(SB), NOSPLIT, $0-28
	MOVD a+0(FP), R0
	MOVD b+8(FP), R1
	MOVD n+16(FP), R2
	DOTSTART

step:
	DOTSTEP(R0, R1)
	SUBS $32, R2
	BNE  step

	DOTEND(R0)
	MOVW R0, ret+24(FP)
	RET

// ROWSTART points R6 at the next row and R7 at the query, and counts in R8.
#define ROWSTART \
	MOVWU.P 4(R3), R6 \
	MUL     R5, R6    \
	ADD     R2, R6    \
	MOVD    R1, R7    \
	MOVD    R5, R8    \
	DOTSTART

// func dotsNEON(dst *int32, query *int8, values *int8, rows *uint32, n, width int)
TEXT ·dotsNEON(SB), NOSPLIT, $0-48
	MOVD dst+0(FP), R0
	MOVD query+8(FP), R1
	MOVD values+16(FP), R2
	MOVD rows+24(FP), R3
	MOVD n+32(FP), R4
	MOVD width+40(FP), R5

row:
	ROWSTART

step:
	DOTSTEP(R6, R7)
	SUBS $32, R8
	BNE  step

	DOTEND(R6)
	MOVW.P R6, 4(R0)
	SUBS   $1, R4
	BNE    row
	RET

// func fineDotsSIMD(dst *int32, query *int16, values *int8, rows *uint32, n, width int)
TEXT ·fineDotsSIMD(SB), NOSPLIT, $0-48
	MOVD dst+0(FP), R0
	MOVD query+8(FP), R1
	MOVD values+16(FP), R2
	MOVD rows+24(FP), R3
	MOVD n+32(FP), R4
	MOVD width+40(FP), R5

row:
	ROWSTART

step:
	VLD1.P 32(R6), [V20.B16, V21.B16]
	VLD1.P 64(R7), [V0.H8, V1.H8, V2.H8, V3.H8]
	SXTL(20, 4)
	SXTL2(20, 5)
	SXTL(21, 6)
	SXTL2(21, 7)
	SMLAL(0, 4, 16)
	SMLAL2(0, 4, 17)
	SMLAL(1, 5, 18)
	SMLAL2(1, 5, 19)
	SMLAL(2, 6, 16)
	SMLAL2(2, 6, 17)
	SMLAL(3, 7, 18)
	SMLAL2(3, 7, 19)
	SUBS $32, R8
	BNE  step

	DOTEND(R6)
	MOVW.P R6, 4(R0)
	SUBS   $1, R4
	BNE    row
	RET

// func prefetchSIMD(start *byte, rows *uint32, n, stride, size int)
TEXT ·prefetchSIMD(SB), NOSPLIT, $0-40
	MOVD start+0(FP), R0
	MOVD rows+8(FP), R1
	MOVD n+16(FP), R2
	MOVD stride+24(FP), R3
	MOVD size+32(FP), R4

row:
	MOVWU.P 4(R1), R5
	MUL     R3, R5
	ADD     R0, R5
	ADD     R4, R5, R6
	AND     $-64, R5

line:
	PRFM (R5), PLDL2KEEP
	ADD  $64, R5
	CMP  R6, R5
	BLO  line
	SUBS $1, R2
	BNE  row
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

// ESTIMATE turns four scores in register x into estimates, with gains, anchors
// and biases in the others, and the terms in V24-V26.
#define ESTIMATE(x, gain, anchor, bias) \
	SCVTF4(x, x)              \
	FMUL4(24, x, x)           \
	FADD4(25, x, x)           \
	FMUL4(gain, x, x)         \
	FMUL4(26, anchor, anchor) \
	FADD4(anchor, x, x)       \
	FSUB4(bias, x, x)

// func estimateSIMD(passed *uint64, scores *int16, gains, anchors, biases *float32, terms *[4]float32, blocks int)
TEXT ·estimateSIMD(SB), NOSPLIT, $0-56
	MOVD  passed+0(FP), R1
	MOVD  scores+8(FP), R2
	MOVD  gains+16(FP), R3
	MOVD  anchors+24(FP), R4
	MOVD  biases+32(FP), R5
	MOVD  terms+40(FP), R6
	MOVD  blocks+48(FP), R7
	LSL   $3, R7
	VLD4R (R6), [V24.S4, V25.S4, V26.S4, V27.S4]
	MOVD  $0x8040201008040201, R6
	VDUP  R6, V30.D2

eight:
	VLD1.P 16(R2), [V1.H8]
	VLD1.P 32(R3), [V2.S4, V3.S4]
	VLD1.P 32(R4), [V4.S4, V5.S4]
	VLD1.P 32(R5), [V6.S4, V7.S4]
	SXTLW(1, 0)
	SXTLW2(1, 1)
	ESTIMATE(0, 2, 4, 6)
	ESTIMATE(1, 3, 5, 7)
	FCMGE4(27, 0, 0)
	FCMGE4(27, 1, 1)
	VUZP1  V1.H8, V0.H8, V0.H8
	ROWBITS(V0, V0)
	VADDV  V0.B8, V0
	VMOV   V0.B[0], R6
	MOVB.P R6, 1(R1)
	SUBS   $1, R7
	BNE    eight
	RET

// countNEON follows countPortable, 16 bytes of each plane at a time. Registers:
//	V0-V7    the counter: register i holds bit i of the count of each row
//	V8-V16   scratch
//	V28      1 in every byte
//	V29      the threshold
//	V30      bit i%8 in byte i
//	V31      all ones

#define PLANE(v) \
	MOVWU.P 4(R10), R11      \
	ADD     R11, R4, R12     \
	PRFM    (R12), PLDL2KEEP \
	ADD     R3, R11          \
	VLD1    (R11), [v.B16]

// ADDTHREE adds a and b to sum, and leaves the carry in a.
#define ADDTHREE(sum, a, b) \
	VEOR a.B16, b.B16, b.B16     \
	VBIT b.B16, sum.B16, a.B16   \
	VEOR b.B16, sum.B16, sum.B16

// ADDFOUR adds four planes to the two lowest bits, and leaves the carry in a.
#define ADDFOUR(a) \
	PLANE(a)               \
	PLANE(V10)             \
	PLANE(V11)             \
	PLANE(V12)             \
	ADDTHREE(V0, a, V10)   \
	ADDTHREE(V0, V11, V12) \
	ADDTHREE(V1, a, V11)

#define RIPPLE(bit, in, out) \
	VAND in.B16, bit.B16, out.B16 \
	VEOR in.B16, bit.B16, bit.B16

#define ADDPLANES(count, loop) \
	MOVD count, R13             \
	loop:                       \
	ADDFOUR(V8)                 \
	ADDFOUR(V9)                 \
	ADDTHREE(V2, V8, V9)        \
	RIPPLE(V3, V8, V9)          \
	RIPPLE(V4, V9, V8)          \
	RIPPLE(V5, V8, V9)          \
	RIPPLE(V6, V9, V8)          \
	VEOR V8.B16, V7.B16, V7.B16 \
	SUBS $8, R13                \
	BNE  loop

#define COMPLEMENT \
	VEOR V31.B16, V0.B16, V0.B16 \
	VEOR V31.B16, V1.B16, V1.B16 \
	VEOR V31.B16, V2.B16, V2.B16 \
	VEOR V31.B16, V3.B16, V3.B16 \
	VEOR V31.B16, V4.B16, V4.B16 \
	VEOR V31.B16, V5.B16, V5.B16 \
	VEOR V31.B16, V6.B16, V6.B16 \
	VEOR V31.B16, V7.B16, V7.B16

// SWAP is a step in transposing the 8×8 bits of each byte, under the mask in V16.
#define SWAP(shift, a, b) \
	VUSHR shift, a.B16, V8.B16   \
	VSHL  shift, b.B16, V9.B16   \
	VBIT  V16.B16, V8.B16, b.B16 \
	VBIF  V16.B16, V9.B16, a.B16

// STORE finishes 16 rows, whose counts are in register v, number n.
#define STORE(v, n) \
	VSUB  v.B16, V28.B16, v.B16  \
	ADD   $(128*n), R1, R11      \
	VLD1  (R11), [V8.H8, V9.H8]  \
	SADDW(n, 8, 8)               \
	SADDW2(n, 9, 9)              \
	ADD   $(128*n), R0, R11      \
	VST1  [V8.H8, V9.H8], (R11)  \
	CMGT(29, 8, 8)               \
	CMGT(29, 9, 9)               \
	ROWBITS(V8, V9)              \
	VADDP V8.B16, V8.B16, V8.B16 \
	VADDP V8.B16, V8.B16, V8.B16 \
	VADDP V8.B16, V8.B16, V8.B16 \
	VMOV  V8.H[0], R11           \
	MOVH  R11, (8*n)(R2)

// func countNEON(scores, prior *int16, passed *uint64, block, next *byte, offsets *uint32, heavy, light, threshold int)
TEXT ·countNEON(SB), NOSPLIT, $0-72
	MOVD  scores+0(FP), R0
	MOVD  prior+8(FP), R1
	MOVD  passed+16(FP), R2
	MOVD  block+24(FP), R3
	MOVD  next+32(FP), R4
	MOVD  offsets+40(FP), R5
	MOVD  heavy+48(FP), R6
	MOVD  light+56(FP), R7
	MOVD  threshold+64(FP), R8
	VDUP  R8, V29.H8
	MOVD  $0x8040201008040201, R8
	VDUP  R8, V30.D2
	VMOVI $1, V28.B16
	VMOVI $255, V31.B16
	MOVD  $4, R8

quarter:
	MOVD  R5, R10
	VMOVI $0, V0.B16
	VMOVI $0, V1.B16
	VMOVI $0, V2.B16
	VMOVI $0, V3.B16
	VMOVI $0, V4.B16
	VMOVI $0, V5.B16
	VMOVI $0, V6.B16
	VMOVI $0, V7.B16
	ADDPLANES(R6, heavyAgainst)
	COMPLEMENT
	ADDPLANES(R6, heavyFor)
	VMOV  V6.B16, V7.B16
	VMOV  V5.B16, V6.B16
	VMOV  V4.B16, V5.B16
	VMOV  V3.B16, V4.B16
	VMOV  V2.B16, V3.B16
	VMOV  V1.B16, V2.B16
	VMOV  V0.B16, V1.B16
	VMOVI $0, V0.B16
	ADDPLANES(R7, lightFor)
	COMPLEMENT
	ADDPLANES(R7, lightAgainst)

	VMOVI $0x0f, V16.B16
	SWAP($4, V0, V4)
	SWAP($4, V1, V5)
	SWAP($4, V2, V6)
	SWAP($4, V3, V7)
	VMOVI $0x33, V16.B16
	SWAP($2, V0, V2)
	SWAP($2, V1, V3)
	SWAP($2, V4, V6)
	SWAP($2, V5, V7)
	VMOVI $0x55, V16.B16
	SWAP($1, V0, V1)
	SWAP($1, V2, V3)
	SWAP($1, V4, V5)
	SWAP($1, V6, V7)

	STORE(V0, 0)
	STORE(V1, 1)
	STORE(V2, 2)
	STORE(V3, 3)
	STORE(V4, 4)
	STORE(V5, 5)
	STORE(V6, 6)
	STORE(V7, 7)
	ADD  $32, R0
	ADD  $32, R1
	ADD  $2, R2
	ADD  $16, R3
	SUBS $1, R8
	BNE  quarter
	RET
