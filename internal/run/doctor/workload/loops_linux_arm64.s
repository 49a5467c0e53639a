#include "textflag.h"

#define TWO ADD R1, R2; EOR R2, R1
#define TEN TWO; TWO; TWO; TWO; TWO

TEXT ·chain(SB), NOSPLIT, $0-8
	MOVD n+0(FP), R0
	MOVD R0, R1
	MOVD R0, R2
loop:
	TEN; TEN; TEN; TEN; TEN; TEN; TEN; TEN; TEN; TEN
	SUBS $1, R0
	BNE  loop
	RET

TEXT ·access(SB), NOSPLIT, $0-16
	MOVD n+0(FP), R0
	MOVD line+8(FP), R1
loop:
	MOVD 0(R1), R2
	MOVD R0, 8(R1)
	MOVD 16(R1), R3
	MOVD R0, 40(R1)
	MOVD 32(R1), R4
	SUBS $1, R0
	BNE  loop
	RET

// The bit is the top one of a linear congruential generator.
TEXT ·guess(SB), NOSPLIT, $0-8
	MOVD n+0(FP), R0
	MOVD $6364136223846793005, R2
	MOVD R2, R1
loop:
	MUL  R2, R1
	ADDS $1, R1
	BMI  skip
	ADD  $1, R3
skip:
	SUBS $1, R0
	BNE  loop
	RET

TEXT ·chase(SB), NOSPLIT, $0-24
	MOVD n+0(FP), R0
	MOVD start+8(FP), R5
	MOVD line+16(FP), R1
	JMP  ·chaseLoop(SB)

TEXT ·chaseLoop(SB), NOSPLIT, $0-0
loop:
	MOVD (R5), R6
	DC   CIVAC, R5
	MOVD 0(R1), R2
	MOVD 16(R1), R3
	MOVD 32(R1), R4
	MOVD R6, R5
	SUBS $1, R0
	BNE  loop
	RET

TEXT ·poke(SB), NOSPLIT, $0-24
	MOVD n+0(FP), R0
	MOVD start+8(FP), R1
	MOVD stride+16(FP), R2
loop:
	MOVD R0, (R1)
	ADD  R2, R1
	SUBS $1, R0
	BNE  loop
	RET
