#include "textflag.h"

// ACCUMULATE adds to sum the products of the 32 codes at address with the query's codes in Y4. Y15 holds 16-bit ones.
#define ACCUMULATE(address, scratch, sum) \
	VMOVDQU    address, scratch      \
	VPMADDUBSW Y4, scratch, scratch  \
	VPMADDWD   Y15, scratch, scratch \
	VPADDD     scratch, sum, sum

// func multiplyCodesAVX2(products []int32, codes, query []byte)
TEXT ·multiplyCodesAVX2(SB), NOSPLIT, $0-72
	MOVQ     products_base+0(FP), DI
	MOVQ     products_len+8(FP), CX
	MOVQ     codes_base+24(FP), SI
	MOVQ     query_base+48(FP), DX
	MOVQ     query_len+56(FP), BX
	LEAQ     (BX)(BX*2), R8
	VPCMPEQW Y15, Y15, Y15
	VPSRLW   $15, Y15, Y15

fourRows:
	CMPQ  CX, $4
	JB    oneRow
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1
	VPXOR Y2, Y2, Y2
	VPXOR Y3, Y3, Y3
	XORQ  AX, AX

fourRowsStep:
	VMOVDQU (DX)(AX*1), Y4
	ACCUMULATE((SI), Y5, Y0)
	ACCUMULATE((SI)(BX*1), Y6, Y1)
	ACCUMULATE((SI)(BX*2), Y7, Y2)
	ACCUMULATE((SI)(R8*1), Y8, Y3)
	ADDQ    $32, SI
	ADDQ    $32, AX
	CMPQ    AX, BX
	JB      fourRowsStep

	VPHADDD      Y1, Y0, Y0
	VPHADDD      Y3, Y2, Y2
	VPHADDD      Y2, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPADDD       X1, X0, X0
	VMOVDQU      X0, (DI)
	ADDQ         R8, SI
	ADDQ         $16, DI
	SUBQ         $4, CX
	JMP          fourRows

oneRow:
	TESTQ CX, CX
	JZ    done
	VPXOR Y0, Y0, Y0
	XORQ  AX, AX

oneRowStep:
	VMOVDQU (DX)(AX*1), Y4
	ACCUMULATE((SI), Y5, Y0)
	ADDQ    $32, SI
	ADDQ    $32, AX
	CMPQ    AX, BX
	JB      oneRowStep

	VEXTRACTI128 $1, Y0, X1
	VPADDD       X1, X0, X0
	VPHADDD      X0, X0, X0
	VPHADDD      X0, X0, X0
	VMOVD        X0, (DI)
	ADDQ         $4, DI
	DECQ         CX
	JMP          oneRow

done:
	VZEROUPPER
	RET
