#include "textflag.h"

// The kernel passes the siginfo in SI, and restores every register afterwards.
TEXT ·noteSender(SB), NOSPLIT|NOFRAME, $0-0
	MOVL 8(SI), R10
	MOVL R10, ·lastCode(SB)
	MOVQ ·goHandler(SB), R10
	JMP  R10

TEXT ·noteSenderAddress(SB), NOSPLIT, $0-8
	MOVQ $·noteSender(SB), AX
	MOVQ AX, ret+0(FP)
	RET
