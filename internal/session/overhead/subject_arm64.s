#include "textflag.h"

// Written as words, so that the assembler cannot change which instructions they are.
#define JUMP WORD $0x14000001
#define MOVE WORD $0xaa0003e0
#define NOPS WORD $0xd503201f
#define END  JUMP; WORD $0xd65f03c0; NOPS

// In the order of the kinds.
TEXT ·leaves(SB), NOSPLIT|NOFRAME, $0-0
	JUMP; END
	MOVE; END
	NOPS; END
	JUMP; END
	JUMP; END
	JUMP; END
	RET

TEXT ·exercise(SB), NOSPLIT, $0-24
	MOVD $·leaves(SB), R1
	MOVD offset+0(FP), R2
	ADD  R2, R1
	MOVD times+8(FP), R3
	MOVD stack+16(FP), R4
	MOVD RSP, R5
	MOVD R4, RSP

again:
	CALL (R1)
	SUB  $1, R3
	CBNZ R3, again
	MOVD R5, RSP
	RET
