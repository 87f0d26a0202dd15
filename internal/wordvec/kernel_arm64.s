//go:build !purego

#include "textflag.h"

// Instructions that Go's assembler lacks. Arguments are vector register numbers,
// the destination last.
#define OP3(code, m, n, d) WORD $(code | (m)<<16 | (n)<<5 | (d))
#define OP2(code, n, d)    WORD $(code | (n)<<5 | (d))

#define SXTL_8H(n, d)       OP2(0x0f08a400, n, d)
#define SXTL2_8H(n, d)      OP2(0x4f08a400, n, d)
#define SMLAL_4S(m, n, d)   OP3(0x0e608000, m, n, d)
#define SMLAL2_4S(m, n, d)  OP3(0x4e608000, m, n, d)
#define ABS_4S(n, d)        OP2(0x4ea0b800, n, d)
#define SMAX_4S(m, n, d)    OP3(0x4ea06400, m, n, d)
#define SMAXV_4S(n, d)      OP2(0x4eb0a800, n, d)
#define SCVTF_4S(n, d)      OP2(0x4e21d800, n, d)
#define FMUL_4S(m, n, d)    OP3(0x6e20dc00, m, n, d)
#define FCVTNS_4S(n, d)     OP2(0x4e21a800, n, d)

// ADD16 adds the 16 bytes of register src, times the weight in V20, to the four
// registers from acc on.
#define ADD16(src, acc) \
	SXTL_8H(src, 21);        \
	SXTL2_8H(src, 22);       \
	SMLAL_4S(20, 21, acc);    \
	SMLAL2_4S(20, 21, acc+1); \
	SMLAL_4S(20, 22, acc+2);  \
	SMLAL2_4S(20, 22, acc+3)

#define ZERO4(a, b, c, d) \
	VEOR a.B16, a.B16, a.B16; \
	VEOR b.B16, b.B16, b.B16; \
	VEOR c.B16, c.B16, c.B16; \
	VEOR d.B16, d.B16, d.B16

// func sumRows(sum *sums, vectors []byte, rows []uint32, weights *[blockRows]int32)
//
// Each of four passes over the rows keeps 64 sums in V0 to V15.
TEXT ·sumRows(SB), NOSPLIT, $0-64
	MOVD sum+0(FP), R0
	MOVD vectors_base+8(FP), R1
	MOVD rows_base+32(FP), R2
	MOVD rows_len+40(FP), R3
	MOVD weights+56(FP), R4
	MOVD $4, R5

pass:
	ZERO4(V0, V1, V2, V3)
	ZERO4(V4, V5, V6, V7)
	ZERO4(V8, V9, V10, V11)
	ZERO4(V12, V13, V14, V15)
	MOVD $0, R6

row:
	MOVWU (R2)(R6<<2), R7
	MOVWU (R4)(R6<<2), R8
	ADD   R7<<8, R1, R7
	PRFM  120(R7), PLDL1KEEP // for the next pass
	VLD1  (R7), [V16.B16, V17.B16, V18.B16, V19.B16]
	VDUP  R8, V20.H8
	ADD16(16, 0)
	ADD16(17, 4)
	ADD16(18, 8)
	ADD16(19, 12)
	ADD   $1, R6
	CMP   R3, R6
	BLT   row

	VST1.P [V0.S4, V1.S4, V2.S4, V3.S4], 64(R0)
	VST1.P [V4.S4, V5.S4, V6.S4, V7.S4], 64(R0)
	VST1.P [V8.S4, V9.S4, V10.S4, V11.S4], 64(R0)
	VST1.P [V12.S4, V13.S4, V14.S4, V15.S4], 64(R0)
	ADD    $64, R1
	SUBS   $1, R5
	BNE    pass
	RET

#define PEAK(v) ABS_4S(v, v); SMAX_4S(v, 4, 4)
#define SCALE(v) SCVTF_4S(v, v); FMUL_4S(4, v, v); FCVTNS_4S(v, v)

// func quantise(out *[Dimensions]int8, sum *sums)
TEXT ·quantise(SB), NOSPLIT, $0-16
	MOVD out+0(FP), R0
	MOVD sum+8(FP), R1
	MOVD R1, R2
	ADD  $1024, R1, R3
	MOVD $1, R4
	VDUP R4, V4.S4

peak:
	VLD1.P 64(R2), [V0.S4, V1.S4, V2.S4, V3.S4]
	PEAK(0)
	PEAK(1)
	PEAK(2)
	PEAK(3)
	CMP    R3, R2
	BNE    peak

	SMAXV_4S(4, 4)
	SCVTF_4S(4, 4)
	FMOVS $127.0, F5
	FDIVS F4, F5, F4
	VDUP  V4.S[0], V4.S4

scale:
	VLD1.P 64(R1), [V0.S4, V1.S4, V2.S4, V3.S4]
	SCALE(0)
	SCALE(1)
	SCALE(2)
	SCALE(3)
	VUZP1  V1.H8, V0.H8, V0.H8
	VUZP1  V3.H8, V2.H8, V2.H8
	VUZP1  V2.B16, V0.B16, V0.B16
	VST1.P [V0.B16], 16(R0)
	CMP    R3, R1
	BNE    scale
	RET
