#include "textflag.h"

// SPREAD is the loop over the lists. load sets Y3 to the eight items from position AX on.
#define SPREAD(list, block, load) \
list: \
	MOVL    (R8)(CX*4), AX; \
	MOVL    (R9)(CX*4), DX; \
	CMPQ    DX, R12; \
	JG      done; \
	MOVQ    BX, R13; \
	SUBQ    AX, R13; \
	ADDQ    DX, R13; \
	CMPQ    R13, R11; \
	JG      done; \
block: \
	load; \
	VMOVDQU Y3, (DI)(BX*4); \
	VMOVDQU Y0, (R14)(BX*4); \
	ADDQ    $8, AX; \
	ADDQ    $8, BX; \
	CMPQ    AX, DX; \
	JB      block; \
	MOVQ    R13, BX; \
	VPSUBD  Y2, Y0, Y0; \
	INCQ    CX; \
	CMPQ    CX, R10; \
	JB      list; \
	JMP     done

#define ITEMS VPADDD (SI)(AX*4), Y1, Y3

#define POSITIONS \
	VMOVD        AX, X3; \
	VPBROADCASTD X3, Y3; \
	VPADDD       Y1, Y3, Y3

// func spreadAVX2(owners, items, values, from, to []uint32, first, delta uint32) (lists, n int)
TEXT ·spreadAVX2(SB), NOSPLIT, $0-144
	MOVQ         owners_base+0(FP), R14
	MOVQ         items_base+24(FP), DI
	MOVQ         items_len+32(FP), R11
	MOVQ         values_base+48(FP), SI
	MOVQ         values_len+56(FP), R12
	MOVQ         from_base+72(FP), R8
	MOVQ         from_len+80(FP), R10
	MOVQ         to_base+96(FP), R9
	MOVL         first+120(FP), AX
	VMOVD        AX, X0
	VPBROADCASTD X0, Y0
	MOVL         delta+124(FP), AX
	VMOVD        AX, X1
	VPBROADCASTD X1, Y1
	VPCMPEQD     Y2, Y2, Y2
	SUBQ         $8, R11
	SUBQ         $8, R12
	XORQ         BX, BX
	XORQ         CX, CX
	TESTQ        SI, SI
	JZ           positions
	SPREAD(itemList, itemBlock, ITEMS)

positions:
	MOVQ      $0x0706050403020100, R12
	VMOVQ     R12, X3
	VPMOVZXBD X3, Y3
	VPADDD    Y3, Y1, Y1
	SPREAD(positionList, positionBlock, POSITIONS)

done:
	MOVQ CX, lists+128(FP)
	MOVQ BX, n+136(FP)
	VZEROUPPER
	RET

// A binary search narrows a list to 14 items, and 16 are compared at once. If the last of those matches, more may follow.
//
// func addOccurrencesAVX2(counts []int64, values, from, to, targets []uint32, base uint32) int
TEXT ·addOccurrencesAVX2(SB), NOSPLIT, $0-136
	MOVQ counts_base+0(FP), DI
	MOVQ values_base+24(FP), SI
	MOVQ values_len+32(FP), R12
	MOVQ from_base+48(FP), R8
	MOVQ to_base+72(FP), R9
	MOVQ targets_base+96(FP), R10
	SUBQ $16, R12
	XORQ CX, CX

list:
	MOVL (R8)(CX*4), AX
	MOVL (R9)(CX*4), DX
	MOVL (R10)(CX*4), R11
	SUBL base+120(FP), R11
	MOVQ DX, BX
	SUBQ AX, BX
	CMPQ BX, $14
	JBE  compare

halve:
	MOVQ    BX, R13
	SHRQ    $1, R13
	SUBQ    R13, BX
	ADDQ    AX, R13
	CMPL    -4(SI)(R13*4), R11
	CMOVQCS R13, AX
	CMPQ    BX, $14
	JA      halve

compare:
	CMPQ         AX, R12
	JG           done
	VMOVD        R11, X0
	VPBROADCASTD X0, Y0
	VPCMPEQD     (SI)(AX*4), Y0, Y1
	VPCMPEQD     32(SI)(AX*4), Y0, Y2
	VMOVMSKPS    Y1, BX
	VMOVMSKPS    Y2, R13
	SHLL         $8, R13
	ORL          R13, BX
	SUBQ         AX, DX
	MOVQ         $16, R13
	CMPQ         DX, R13
	CMOVQHI      R13, DX
	BZHIL        DX, BX, BX
	TESTL        $0x8000, BX
	JNZ          done
	POPCNTL      BX, BX
	ADDQ         BX, (DI)(CX*8)
	INCQ         CX
	CMPQ         CX, counts_len+8(FP)
	JB           list

done:
	MOVQ CX, ret+128(FP)
	VZEROUPPER
	RET

// func markedAVX2(positions, list, marks []uint32) (tested, kept int)
TEXT ·markedAVX2(SB), NOSPLIT, $0-88
	MOVQ positions_base+0(FP), DI
	MOVQ list_base+24(FP), SI
	MOVQ list_len+32(FP), R8
	MOVQ marks_base+48(FP), R9
	MOVQ marks_len+56(FP), R10
	XORQ CX, CX
	XORQ BX, BX
	XORQ DX, DX

loop:
	MOVL (SI)(CX*4), AX
	CMPQ AX, R10
	JAE  done
	MOVL CX, (DI)(BX*4)
	CMPL DX, (R9)(AX*4)
	ADCQ DX, BX
	INCQ CX
	CMPQ CX, R8
	JB   loop

done:
	MOVQ CX, tested+72(FP)
	MOVQ BX, kept+80(FP)
	RET

// ODD adds item k if the DX items that fill no block include it. Otherwise it reads item 0 and adds nothing.
#define ODD(load, size, k) \
	MOVQ    $k, BX; \
	CMPQ    BX, DX; \
	CMOVQCC R9, BX; \
	MOVL    (SI)(BX*4), BX; \
	load    (DI)(BX*size), BX; \
	CMOVQCC R9, BX; \
	ADDQ    BX, AX

// PAIR adds the values of two items.
#define PAIR(load, size, offset, sum) \
	MOVQ offset(SI), BX; \
	MOVL BX, DX; \
	SHRQ $32, BX; \
	load (DI)(DX*size), DX; \
	load (DI)(BX*size), BX; \
	ADDQ DX, BX; \
	ADDQ BX, sum

// SUMAT has one loop, so a list costs one mispredicted branch.
#define SUMAT(load, size) \
	XORQ AX, AX; \
	XORQ R8, R8; \
	XORQ R9, R9; \
	MOVQ CX, DX; \
	ANDQ $3, DX; \
	ODD(load, size, 0); \
	ODD(load, size, 1); \
	ODD(load, size, 2); \
	LEAQ (SI)(CX*4), CX; \
	LEAQ (SI)(DX*4), SI; \
	JMP  test; \
loop: \
	PAIR(load, size, 0, AX); \
	PAIR(load, size, 8, R8); \
	ADDQ $16, SI; \
test: \
	CMPQ SI, CX; \
	JB   loop; \
	ADDQ R8, AX

// func sumBytesAt(values unsafe.Pointer, list []uint32) int64
TEXT ·sumBytesAt(SB), NOSPLIT, $0-40
	MOVQ values+0(FP), DI
	MOVQ list_base+8(FP), SI
	MOVQ list_len+16(FP), CX
	SUMAT(MOVBLZX, 1)
	MOVQ AX, ret+32(FP)
	RET

// func sumWordsAt(values unsafe.Pointer, list []uint32) int64
TEXT ·sumWordsAt(SB), NOSPLIT, $0-40
	MOVQ values+0(FP), DI
	MOVQ list_base+8(FP), SI
	MOVQ list_len+16(FP), CX
	SUMAT(MOVL, 4)
	MOVQ AX, ret+32(FP)
	RET
