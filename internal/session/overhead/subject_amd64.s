#include "textflag.h"

// Written as bytes, so that the assembler cannot change which instructions they are.
#define JUMP BYTE $0xeb; BYTE $0x02; BYTE $0x90; BYTE $0x90 // over its own padding
#define MOVE BYTE $0x89; BYTE $0xc0; BYTE $0x90; BYTE $0x90
#define NOPS BYTE $0x90; BYTE $0x90; BYTE $0x90; BYTE $0x90
#define END  JUMP; BYTE $0xc3; BYTE $0xcc; WORD $0xcccc; LONG $0xcccccccc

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
	LEAQ ·leaves(SB), BX
	ADDQ offset+0(FP), BX
	MOVQ times+8(FP), CX
	MOVQ stack+16(FP), AX
	MOVQ SP, DX
	MOVQ AX, SP

again:
	CALL BX
	DECQ CX
	JNZ  again
	MOVQ DX, SP
	RET
