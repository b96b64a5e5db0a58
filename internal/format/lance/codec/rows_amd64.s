#include "textflag.h"

#define JOIN(offset) \
	MOVOU offset(SI), X4; \
	MOVOU offset(BX), X5; \
	PSRLQ X0, X4;     \
	PSLLQ X1, X5;     \
	PAND  X2, X4;     \
	PAND  X3, X5;     \
	POR   X5, X4;     \
	MOVOU X4, offset(DI)

// func joinRows(to, a, b *row, right, left uint, low, high uint64)
TEXT ·joinRows(SB), NOSPLIT, $0-56
	MOVQ       to+0(FP), DI
	MOVQ       a+8(FP), SI
	MOVQ       b+16(FP), BX
	MOVQ       right+24(FP), X0
	MOVQ       left+32(FP), X1
	MOVQ       low+40(FP), X2
	MOVQ       high+48(FP), X3
	PUNPCKLQDQ X2, X2
	PUNPCKLQDQ X3, X3
	JOIN(0)
	JOIN(16)
	JOIN(32)
	JOIN(48)
	JOIN(64)
	JOIN(80)
	JOIN(96)
	JOIN(112)
	RET
