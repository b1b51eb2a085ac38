package cfi

// The call frame instructions. The first three carry an operand in their low six bits.
const (
	advanceLoc = 0x40
	offset     = 0x80
	restore    = 0xc0

	nop                = 0x00
	setLoc             = 0x01
	advanceLoc1        = 0x02
	advanceLoc2        = 0x03
	advanceLoc4        = 0x04
	offsetExtended     = 0x05
	restoreExtended    = 0x06
	undefined          = 0x07
	sameValue          = 0x08
	register           = 0x09
	rememberState      = 0x0a
	restoreState       = 0x0b
	defCFA             = 0x0c
	defCFARegister     = 0x0d
	defCFAOffset       = 0x0e
	defCFAExpression   = 0x0f
	expression         = 0x10
	offsetExtendedSF   = 0x11
	defCFASF           = 0x12
	defCFAOffsetSF     = 0x13
	valOffset          = 0x14
	valOffsetSF        = 0x15
	valExpression      = 0x16
	negateRAStateAndPC = 0x2c
	negateRAState      = 0x2d
	argsSize           = 0x2e
	negativeOffset     = 0x2f

	operandMask = 0x3f
)

// maxRemembered bounds the memory that a damaged program can claim. Compilers
// remember one state at a time.
const maxRemembered = 64

// interpreter runs a call frame program.
type interpreter struct {
	*fde
	reader
	row        Row
	initial    [Columns]Rule
	remembered []Row
}

// rows yields the function's rows until its program ends or proves damaged.
func (f *fde) rows(yield func(*Row) bool) {
	in := interpreter{fde: f, reader: f.program}
	in.row = Row{Start: f.start, ReturnColumn: int(f.returnColumn), Signal: f.signal}
	for in.more() {
		in.step()
	}
	if in.failed {
		return
	}
	in.initial, in.reader = in.row.Rules, f.body
	for in.row.Start < f.end {
		next := f.end
		if in.more() {
			next = in.step()
		}
		if in.failed || next < in.row.Start {
			return
		}
		if next > in.row.Start {
			in.row.End = min(next, f.end)
			if !yield(&in.row) {
				return
			}
			in.row.Start = next
		}
	}
}

// step runs one instruction, and returns the address that the next one is about.
func (in *interpreter) step() uint64 {
	here := in.row.Start
	switch op := in.u8(); {
	case op&^operandMask == advanceLoc:
		return here + uint64(op&operandMask)*in.codeAlign
	case op&^operandMask == offset:
		in.set(uint64(op&operandMask), Rule{Kind: AtOffset, Operand: in.unsignedOffset()})
	case op&^operandMask == restore:
		in.restore(uint64(op & operandMask))
	case op == setLoc:
		return in.pointer(in.encoding)
	case op == advanceLoc1, op == advanceLoc2, op == advanceLoc4:
		return here + in.fixed(1<<(op-advanceLoc1))*in.codeAlign
	default:
		in.changeRow(op)
	}
	return here
}

func (in *interpreter) changeRow(op byte) {
	cfa := &in.row.CFA
	switch op {
	case nop, negateRAState, negateRAStateAndPC:
		// Whether a return address is signed does not matter: it is always stripped.
	case argsSize:
		in.uleb()
	case defCFA:
		*cfa = CFA{Register: int(in.uleb()), Offset: int64(in.uleb())}
	case defCFASF:
		*cfa = CFA{Register: int(in.uleb()), Offset: in.signedOffset()}
	case defCFARegister:
		*cfa = CFA{Register: int(in.uleb()), Offset: cfa.Offset}
	case defCFAOffset:
		cfa.Offset = int64(in.uleb())
	case defCFAOffsetSF:
		cfa.Offset = in.signedOffset()
	case defCFAExpression:
		cfa.Expression = in.expression()
	case rememberState:
		in.remembered = append(in.remembered, in.row)
		in.failed = in.failed || len(in.remembered) > maxRemembered
	case restoreState:
		in.restoreState()
	case restoreExtended:
		in.restore(in.uleb())
	default:
		column := in.uleb()
		in.set(column, in.rule(op))
	}
}

// rule reads the rest of an instruction that gives a register a rule.
func (in *interpreter) rule(op byte) Rule {
	switch op {
	case offsetExtended:
		return Rule{Kind: AtOffset, Operand: in.unsignedOffset()}
	case offsetExtendedSF:
		return Rule{Kind: AtOffset, Operand: in.signedOffset()}
	case negativeOffset:
		return Rule{Kind: AtOffset, Operand: -in.unsignedOffset()}
	case valOffset:
		return Rule{Kind: IsOffset, Operand: in.unsignedOffset()}
	case valOffsetSF:
		return Rule{Kind: IsOffset, Operand: in.signedOffset()}
	case register:
		return Rule{Kind: InRegister, Operand: int64(in.uleb())}
	case expression:
		return Rule{Kind: AtExpression, Expression: in.expression()}
	case valExpression:
		return Rule{Kind: IsExpression, Expression: in.expression()}
	case undefined:
		return Rule{Kind: Undefined}
	case sameValue:
	default:
		in.failed = true
	}
	return Rule{}
}

func (in *interpreter) unsignedOffset() int64 { return int64(in.uleb()) * in.dataAlign }

func (in *interpreter) signedOffset() int64 { return in.sleb() * in.dataAlign }

func (in *interpreter) expression() Expression { return Expression(in.bytes(in.uleb())) }

// set ignores the vector registers, which no unwinding depends on.
func (in *interpreter) set(column uint64, rule Rule) {
	if column < Columns {
		in.row.Rules[column] = rule
	}
}

func (in *interpreter) restore(column uint64) {
	if column < Columns {
		in.row.Rules[column] = in.initial[column]
	}
}

func (in *interpreter) restoreState() {
	last := len(in.remembered) - 1
	if last < 0 {
		in.failed = true
		return
	}
	in.row.CFA, in.row.Rules = in.remembered[last].CFA, in.remembered[last].Rules
	in.remembered = in.remembered[:last]
}
