#include "textflag.h"

// func matchBytesAVX2(bitmap []byte, text string, middle, last int, a, b, c byte)
TEXT ·matchBytesAVX2(SB), NOSPLIT, $0-59
	MOVQ         bitmap_base+0(FP), DI
	MOVQ         bitmap_len+8(FP), CX
	MOVQ         text_base+24(FP), SI
	MOVQ         middle+40(FP), R8
	MOVQ         last+48(FP), R9
	VPBROADCASTB a+56(FP), Y3
	VPBROADCASTB b+57(FP), Y4
	VPBROADCASTB c+58(FP), Y5

loop:
	VPCMPEQB  (SI), Y3, Y0
	VPCMPEQB  (SI)(R8*1), Y4, Y1
	VPCMPEQB  (SI)(R9*1), Y5, Y2
	VPAND     Y1, Y0, Y0
	VPAND     Y2, Y0, Y0
	VPMOVMSKB Y0, AX
	MOVL      AX, (DI)
	ADDQ      $32, SI
	ADDQ      $4, DI
	SUBQ      $4, CX
	JNZ       loop
	VZEROUPPER
	RET

// func markCandidatesAVX2(flags []bool, text string, offsets []int64, ids []uint32, middle, last int, a, b, c byte)
TEXT ·markCandidatesAVX2(SB), NOSPLIT, $0-107
	MOVQ         text_base+24(FP), SI
	MOVQ         offsets_base+40(FP), R10
	MOVQ         ids_base+64(FP), R11
	MOVQ         middle+88(FP), R8
	MOVQ         last+96(FP), R9
	VPBROADCASTB a+104(FP), Y3
	VPBROADCASTB b+105(FP), Y4
	VPBROADCASTB c+106(FP), Y5
	MOVQ         text_len+32(FP), R12
	SUBQ         R9, R12
	SUBQ         $32, R12                // the greatest end of a string whose loads stay inside text
	MOVQ         offsets_len+48(FP), R13
	DECQ         R13                     // the number of strings
	XORQ         DI, DI

row:
	LEAQ       8(DI), AX
	CMPQ       AX, flags_len+8(FP)
	CMOVQGE    DI, AX
	MOVL       (R11)(AX*4), AX
	CMPQ       AX, R13
	JGE        candidate
	MOVQ       (R10)(AX*8), AX
	PREFETCHT0 (SI)(AX*1)

	MOVL (R11)(DI*4), AX
	CMPQ AX, R13
	JGE  candidate
	MOVQ (R10)(AX*8), BX
	MOVQ 8(R10)(AX*8), DX
	CMPQ DX, R12
	JGT  candidate
	SUBQ BX, DX
	SUBQ R9, DX           // the number of positions at which part could start
	ADDQ SI, BX

chunk:
	VPCMPEQB  (BX), Y3, Y0
	VPCMPEQB  (BX)(R8*1), Y4, Y1
	VPCMPEQB  (BX)(R9*1), Y5, Y2
	VPAND     Y1, Y0, Y0
	VPAND     Y2, Y0, Y0
	VPMOVMSKB Y0, AX
	TESTL     AX, AX
	JNZ       matched
	ADDQ      $32, BX
	SUBQ      $32, DX
	JGT       chunk
	XORL      AX, AX
	JMP       store

matched:
	BSFL  AX, AX
	CMPQ  AX, DX
	SETLT AX
	JMP   store

candidate:
	MOVL $1, AX

store:
	MOVQ flags_base+0(FP), CX
	MOVB AX, (CX)(DI*1)
	INCQ DI
	CMPQ DI, flags_len+8(FP)
	JLT  row
	VZEROUPPER
	RET
