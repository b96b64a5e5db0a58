#include "textflag.h"

// Each loop takes 32 floats per iteration from SI and DI, and CX counts those left, a positive multiple of 32.

// The vectors of a column are contiguous, so reading ahead past one fetches the next. A prefetch never faults.
#define PREFETCH \
	PREFETCHT0 2048(SI); \
	PREFETCHT0 2112(SI); \
	PREFETCHT0 2048(DI); \
	PREFETCHT0 2112(DI)

#define ADVANCE \
	ADDQ $128, SI; \
	ADDQ $128, DI; \
	SUBQ $32, CX

#define ZERO(a, b, c, d) \
	VXORPS a, a, a; \
	VXORPS b, b, b; \
	VXORPS c, c, c; \
	VXORPS d, d, d

// SUM adds every lane of four registers into the first lane of X12.
#define SUM(a, b, c, d) \
	VADDPS       b, a, a; \
	VADDPS       d, c, c; \
	VADDPS       c, a, Y12; \
	VEXTRACTF128 $1, Y12, X13; \
	VADDPS       X13, X12, X12; \
	VHADDPS      X12, X12, X12; \
	VHADDPS      X12, X12, X12

#define DOT(offset, sum) \
	VMOVUPS     offset(SI), Y12; \
	VFMADD231PS offset(DI), Y12, sum

#define DISTANCE(offset, sum) \
	VMOVUPS     offset(SI), Y12; \
	VSUBPS      offset(DI), Y12, Y12; \
	VFMADD231PS Y12, Y12, sum

#define PRODUCTS(offset, ab, aa, bb) \
	VMOVUPS     offset(SI), Y12; \
	VMOVUPS     offset(DI), Y13; \
	VFMADD231PS Y12, Y13, ab; \
	VFMADD231PS Y12, Y12, aa; \
	VFMADD231PS Y13, Y13, bb

// func dotAVX2(a, b []float32) float32
TEXT ·dotAVX2(SB), NOSPLIT, $0-52
	MOVQ a_base+0(FP), SI
	MOVQ a_len+8(FP), CX
	MOVQ b_base+24(FP), DI
	ZERO(Y0, Y1, Y2, Y3)

loop:
	PREFETCH
	DOT(0, Y0)
	DOT(32, Y1)
	DOT(64, Y2)
	DOT(96, Y3)
	ADVANCE
	JNZ    loop
	SUM(Y0, Y1, Y2, Y3)
	VMOVSS X12, ret+48(FP)
	VZEROUPPER
	RET

// func squaredDistanceAVX2(a, b []float32) float32
TEXT ·squaredDistanceAVX2(SB), NOSPLIT, $0-52
	MOVQ a_base+0(FP), SI
	MOVQ a_len+8(FP), CX
	MOVQ b_base+24(FP), DI
	ZERO(Y0, Y1, Y2, Y3)

loop:
	PREFETCH
	DISTANCE(0, Y0)
	DISTANCE(32, Y1)
	DISTANCE(64, Y2)
	DISTANCE(96, Y3)
	ADVANCE
	JNZ    loop
	SUM(Y0, Y1, Y2, Y3)
	VMOVSS X12, ret+48(FP)
	VZEROUPPER
	RET

// func productsAVX2(a, b []float32) (ab, aa, bb float32)
TEXT ·productsAVX2(SB), NOSPLIT, $0-60
	MOVQ a_base+0(FP), SI
	MOVQ a_len+8(FP), CX
	MOVQ b_base+24(FP), DI
	ZERO(Y0, Y1, Y2, Y3)
	ZERO(Y4, Y5, Y6, Y7)
	ZERO(Y8, Y9, Y10, Y11)

loop:
	PREFETCH
	PRODUCTS(0, Y0, Y4, Y8)
	PRODUCTS(32, Y1, Y5, Y9)
	PRODUCTS(64, Y2, Y6, Y10)
	PRODUCTS(96, Y3, Y7, Y11)
	ADVANCE
	JNZ    loop
	SUM(Y0, Y1, Y2, Y3)
	VMOVSS X12, ab+48(FP)
	SUM(Y4, Y5, Y6, Y7)
	VMOVSS X12, aa+52(FP)
	SUM(Y8, Y9, Y10, Y11)
	VMOVSS X12, bb+56(FP)
	VZEROUPPER
	RET
