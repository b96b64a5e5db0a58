#include "textflag.h"

// func sequenceAVX2(dst []uint32, first uint32)
TEXT ·sequenceAVX2(SB), NOSPLIT, $0-28
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	MOVL         first+24(FP), AX
	VMOVD        AX, X0
	VPBROADCASTD X0, Y0
	MOVQ         $0x0706050403020100, AX
	VMOVQ        AX, X1
	VPMOVZXBD    X1, Y1
	VPADDD       Y1, Y0, Y0
	MOVL         $8, AX
	VMOVD        AX, X1
	VPBROADCASTD X1, Y1

loop:
	VMOVDQU Y0, (DI)
	VPADDD  Y1, Y0, Y0
	ADDQ    $32, DI
	SUBQ    $8, CX
	JNZ     loop
	VZEROUPPER
	RET

// func shiftAVX2(dst, src []uint32, delta uint32)
TEXT ·shiftAVX2(SB), NOSPLIT, $0-52
	MOVQ         dst_base+0(FP), DI
	MOVQ         src_base+24(FP), SI
	MOVQ         src_len+32(FP), CX
	MOVL         delta+48(FP), AX
	VMOVD        AX, X1
	VPBROADCASTD X1, Y1
	XORQ         AX, AX

loop:
	VPADDD  (SI)(AX*4), Y1, Y0
	VMOVDQU Y0, (DI)(AX*4)
	ADDQ    $8, AX
	CMPQ    AX, CX
	JB      loop
	VZEROUPPER
	RET

// EIGHT stores the positions for the low byte of AX. All eight lanes are stored, and only those that count are kept.
#define EIGHT \
	MOVBLZX   AX, DX; \
	VPMOVZXBD (R8)(DX*8), Y0; \
	VPADDD    Y1, Y0, Y0; \
	VMOVDQU   Y0, (DI)(BX*4); \
	POPCNTL   DX, DX; \
	ADDQ      DX, BX; \
	VPADDD    Y2, Y1, Y1; \
	SHRL      $8, AX

// func positionsAVX2(rows []uint32, flags []bool, table *[256][8]uint8) int
TEXT ·positionsAVX2(SB), NOSPLIT, $0-64
	MOVQ         rows_base+0(FP), DI
	MOVQ         flags_base+24(FP), SI
	MOVQ         flags_len+32(FP), CX
	MOVQ         table+48(FP), R8
	XORQ         BX, BX
	VPXOR        Y1, Y1, Y1
	MOVL         $8, AX
	VMOVD        AX, X2
	VPBROADCASTD X2, Y2

loop:
	VMOVDQU   (SI), Y0
	VPSLLW    $7, Y0, Y0
	VPMOVMSKB Y0, AX
	EIGHT
	EIGHT
	EIGHT
	EIGHT
	ADDQ      $32, SI
	SUBQ      $32, CX
	JNZ       loop
	MOVQ      BX, ret+56(FP)
	VZEROUPPER
	RET

// OUTSIDE sets the lanes of y whose number is out of range. Flipping the sign bits makes the signed comparison an unsigned one.
#define OUTSIDE(offset, y) \
	VMOVDQU  offset(SI), y; \
	VPSUBQ   Y4, y, y; \
	VPCMPGTQ Y5, y, y

// STORE_INSIDE stores a flag for each of the 16 lanes of Y0 to Y3, which is set if the lane is not, and advances. X6 has all bits set.
#define STORE_INSIDE \
	VPACKSSDW    Y1, Y0, Y0; \
	VPACKSSDW    Y3, Y2, Y2; \
	VPACKSSDW    Y2, Y0, Y0; \
	VPACKSSWB    Y0, Y0, Y0; \
	VEXTRACTI128 $1, Y0, X1; \
	VPUNPCKLWD   X1, X0, X0; \
	VPSUBB       X6, X0, X0; \
	VMOVDQU      X0, (DI); \
	ADDQ         $128, SI; \
	ADDQ         $16, DI; \
	SUBQ         $16, CX

// func withinAVX2(flags []bool, xs []int64, lo int64, width uint64)
TEXT ·withinAVX2(SB), NOSPLIT, $0-64
	MOVQ         flags_base+0(FP), DI
	MOVQ         xs_base+24(FP), SI
	MOVQ         xs_len+32(FP), CX
	MOVQ         lo+48(FP), AX
	BTCQ         $63, AX
	VMOVQ        AX, X4
	VPBROADCASTQ X4, Y4
	MOVQ         width+56(FP), AX
	BTCQ         $63, AX
	VMOVQ        AX, X5
	VPBROADCASTQ X5, Y5
	VPCMPEQB     X6, X6, X6

loop:
	OUTSIDE(0, Y0)
	OUTSIDE(32, Y1)
	OUTSIDE(64, Y2)
	OUTSIDE(96, Y3)
	STORE_INSIDE
	JNZ loop
	VZEROUPPER
	RET

// NOT_BETWEEN sets the lanes of y whose float is out of range or NaN, by the predicates "not >=" and "not <=".
#define NOT_BETWEEN(offset, y) \
	VCMPPD $0x16, offset(SI), Y4, y; \
	VCMPPD $0x19, offset(SI), Y5, Y7; \
	VPOR   Y7, y, y

// func betweenAVX2(flags []bool, xs []float64, lo, hi float64)
TEXT ·betweenAVX2(SB), NOSPLIT, $0-64
	MOVQ         flags_base+0(FP), DI
	MOVQ         xs_base+24(FP), SI
	MOVQ         xs_len+32(FP), CX
	VBROADCASTSD lo+48(FP), Y4
	VBROADCASTSD hi+56(FP), Y5
	VPCMPEQB     X6, X6, X6

loop:
	NOT_BETWEEN(0, Y0)
	NOT_BETWEEN(32, Y1)
	NOT_BETWEEN(64, Y2)
	NOT_BETWEEN(96, Y3)
	STORE_INSIDE
	JNZ loop
	VZEROUPPER
	RET

// func addGapsAVX2(sums []int64, offsets []uint32)
TEXT ·addGapsAVX2(SB), NOSPLIT, $0-48
	MOVQ sums_base+0(FP), DI
	MOVQ sums_len+8(FP), CX
	MOVQ offsets_base+24(FP), SI

loop:
	VMOVDQU      4(SI), Y0
	VPSUBD       (SI), Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPMOVZXDQ    X0, Y0
	VPMOVZXDQ    X1, Y1
	VPADDQ       (DI), Y0, Y0
	VPADDQ       32(DI), Y1, Y1
	VMOVDQU      Y0, (DI)
	VMOVDQU      Y1, 32(DI)
	ADDQ         $32, SI
	ADDQ         $64, DI
	SUBQ         $8, CX
	JNZ          loop
	VZEROUPPER
	RET

// func multiplyAVX2(products, a, b []int64) int
TEXT ·multiplyAVX2(SB), NOSPLIT, $0-80
	MOVQ     products_base+0(FP), DI
	MOVQ     a_base+24(FP), SI
	MOVQ     b_base+48(FP), DX
	MOVQ     b_len+56(FP), CX
	XORQ     AX, AX
	VPCMPEQB Y3, Y3, Y3
	VPSLLQ   $31, Y3, Y3

loop:
	VMOVDQU  (SI)(AX*8), Y0
	VMOVDQU  (DX)(AX*8), Y1
	VPOR     Y0, Y1, Y2
	VPTEST   Y3, Y2
	JNZ      done
	VPMULUDQ Y0, Y1, Y0
	VMOVDQU  Y0, (DI)(AX*8)
	ADDQ     $4, AX
	CMPQ     AX, CX
	JB       loop

done:
	MOVQ AX, ret+72(FP)
	VZEROUPPER
	RET

// func prefetchAVX2(items, indexes []uint32)
TEXT ·prefetchAVX2(SB), NOSPLIT, $0-48
	MOVQ items_base+0(FP), DI
	MOVQ indexes_base+24(FP), SI
	MOVQ indexes_len+32(FP), CX

loop:
	MOVL       (SI), AX
	PREFETCHT1 (DI)(AX*4)
	ADDQ       $4, SI
	DECQ       CX
	JNZ        loop
	RET

// FOLD reduces the four lanes of y, whose low half is x, with op into r.
#define FOLD(op, y, x, r) \
	VEXTRACTI128 $1, y, X2; \
	op           X2, x, x; \
	VPSRLDQ      $8, x, X2; \
	op           X2, x, x; \
	VMOVQ        x, r

// func sumAVX2(xs []int64) (sum, union int64)
TEXT ·sumAVX2(SB), NOSPLIT, $0-40
	MOVQ  xs_base+0(FP), SI
	MOVQ  xs_len+8(FP), CX
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1

loop:
	VMOVDQU (SI), Y2
	VPADDQ  32(SI), Y2, Y3
	VPOR    32(SI), Y2, Y2
	VPADDQ  Y3, Y0, Y0
	VPOR    Y2, Y1, Y1
	ADDQ    $64, SI
	SUBQ    $8, CX
	JNZ     loop
	FOLD(VPADDQ, Y0, X0, AX)
	FOLD(VPOR, Y1, X1, BX)
	MOVQ    AX, sum+24(FP)
	MOVQ    BX, union+32(FP)
	VZEROUPPER
	RET

// func sequence64AVX2(dst []int64, first int64)
TEXT ·sequence64AVX2(SB), NOSPLIT, $0-32
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	VPBROADCASTQ first+24(FP), Y0
	MOVL         $0x03020100, AX
	VMOVD        AX, X1
	VPMOVZXBQ    X1, Y1
	VPADDQ       Y1, Y0, Y0
	MOVL         $4, AX
	VMOVD        AX, X1
	VPBROADCASTQ X1, Y1

loop:
	VMOVDQU Y0, (DI)
	VPADDQ  Y1, Y0, Y0
	ADDQ    $32, DI
	SUBQ    $4, CX
	JNZ     loop
	VZEROUPPER
	RET

// func maxOffsetAVX2(ids []uint32, lo uint32) uint32
TEXT ·maxOffsetAVX2(SB), NOSPLIT, $0-36
	MOVQ         ids_base+0(FP), SI
	MOVQ         ids_len+8(FP), CX
	MOVL         lo+24(FP), AX
	NEGL         AX
	VMOVD        AX, X1
	VPBROADCASTD X1, Y1
	VPXOR        Y0, Y0, Y0

loop:
	VPADDD  (SI), Y1, Y2
	VPMAXUD Y2, Y0, Y0
	ADDQ    $32, SI
	SUBQ    $8, CX
	JNZ     loop
	VPSRLQ  $32, Y0, Y2
	VPMAXUD Y2, Y0, Y0
	FOLD(VPMAXUD, Y0, X0, AX)
	MOVL    AX, ret+32(FP)
	VZEROUPPER
	RET

// func narrowAVX2(dst []uint32, src []int64) int64
TEXT ·narrowAVX2(SB), NOSPLIT, $0-56
	MOVQ         dst_base+0(FP), DI
	MOVQ         src_base+24(FP), SI
	MOVQ         src_len+32(FP), CX
	VPBROADCASTQ (SI), Y4
	VPXOR        Y0, Y0, Y0

loop:
	VMOVDQU (SI), Y1
	VMOVDQU 32(SI), Y2
	VSHUFPS $0x88, Y2, Y1, Y3
	VPERMQ  $0xD8, Y3, Y3
	VMOVDQU Y3, (DI)
	VPXOR   Y4, Y1, Y1
	VPXOR   Y4, Y2, Y2
	VPOR    Y2, Y1, Y1
	VPOR    Y1, Y0, Y0
	ADDQ    $64, SI
	ADDQ    $32, DI
	SUBQ    $8, CX
	JNZ     loop
	FOLD(VPOR, Y0, X0, AX)
	MOVQ    AX, ret+48(FP)
	VZEROUPPER
	RET
