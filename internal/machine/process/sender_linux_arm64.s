#include "textflag.h"

// The kernel passes the siginfo in R1, and restores every register afterwards.
TEXT ·noteSender(SB), NOSPLIT|NOFRAME, $0-0
	MOVW 8(R1), R9
	MOVW R9, ·lastCode(SB)
	MOVD ·goHandler(SB), R9
	JMP  (R9)

TEXT ·noteSenderAddress(SB), NOSPLIT, $0-8
	MOVD $·noteSender(SB), R0
	MOVD R0, ret+0(FP)
	RET
