#include "textflag.h"

#define TWO ADDQ AX, BX; XORQ BX, AX
#define TEN TWO; TWO; TWO; TWO; TWO

TEXT ·chain(SB), NOSPLIT, $0-8
	MOVQ n+0(FP), CX
	MOVQ CX, AX
	MOVQ CX, BX
loop:
	TEN; TEN; TEN; TEN; TEN; TEN; TEN; TEN; TEN; TEN
	DECQ CX
	JNZ  loop
	RET

TEXT ·access(SB), NOSPLIT, $0-16
	MOVQ n+0(FP), CX
	MOVQ line+8(FP), SI
loop:
	MOVQ 0(SI), AX
	MOVQ CX, 8(SI)
	MOVQ 16(SI), BX
	MOVQ CX, 40(SI)
	MOVQ 32(SI), DX
	DECQ CX
	JNZ  loop
	RET

// The bit is the top one of a linear congruential generator.
TEXT ·guess(SB), NOSPLIT, $0-8
	MOVQ n+0(FP), CX
	MOVQ $6364136223846793005, DX
	MOVQ DX, AX
loop:
	IMULQ DX, AX
	INCQ  AX
	JMI   skip
	INCQ  BX
skip:
	DECQ CX
	JNZ  loop
	RET

TEXT ·chase(SB), NOSPLIT, $0-24
	MOVQ n+0(FP), CX
	MOVQ start+8(FP), DI
	MOVQ line+16(FP), SI
	JMP  ·chaseLoop(SB)

TEXT ·chaseLoop(SB), NOSPLIT, $0-0
loop:
	MOVQ    (DI), R8
	CLFLUSH (DI)
	MOVQ    0(SI), AX
	MOVQ    16(SI), BX
	MOVQ    32(SI), DX
	MOVQ    R8, DI
	DECQ    CX
	JNZ     loop
	RET

TEXT ·poke(SB), NOSPLIT, $0-24
	MOVQ n+0(FP), CX
	MOVQ start+8(FP), DI
	MOVQ stride+16(FP), DX
loop:
	MOVQ CX, (DI)
	ADDQ DX, DI
	DECQ CX
	JNZ  loop
	RET
