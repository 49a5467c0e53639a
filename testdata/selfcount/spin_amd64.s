#include "textflag.h"

TEXT ·spin(SB), NOSPLIT, $0-8
	MOVQ n+0(FP), AX
again:
	DECQ AX
	JNZ  again
	RET
