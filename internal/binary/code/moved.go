package code

import (
	"encoding/binary"
	"slices"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/elffile"
)

// The kernel emulates a few kinds of probed instruction, and must single-step the rest, which takes
// several times as long. So a probe moves to an emulated one, across light instructions alone.

// The most light instructions that an entry, and a return, is moved across.
const longestPrologue, longestEnding = 16, 12

// IsEmulated reports whether the kernel emulates a probed instruction other than a nop.
func (p *Program) IsEmulated(inst Inst) bool {
	text, _ := p.file.Bytes(inst.Address, uint64(inst.Len))
	if len(text) < int(inst.Len) || len(text) == 0 || !inst.IsEasyToProbe() {
		return false
	}
	if p.file.Arch == elffile.ARM64 {
		w := word(binary.LittleEndian.Uint32(text))
		return inst.Kind != Plain && inst.Kind != Trap || inst.has(takesTarget) || w.isAdrp()
	}
	const call, jump, shortJump, longestPush = 0xe8, 0xe9, 0xeb, 2
	_, isBranch := conditionOf(text)
	return isBranch || inst.IsPush() && inst.Len <= longestPush || slices.Contains([]byte{call, jump, shortJump}, text[0])
}

// conditionOf returns the condition code of a conditional jump of x86-64.
func conditionOf(text []byte) (code uint8, ok bool) {
	if len(text) > 1 && text[0] == 0x0f {
		return text[1] & 0x0f, text[1]&0xf0 == 0x80
	}
	return text[0] & 0x0f, text[0]&0xf0 == 0x70
}

// LaterEntry returns an emulated instruction that each call reaches once, soon after the one at
// addr, and by how many bytes the stack has grown by then.
func (f *Function) LaterEntry(addr uint64) (later Inst, growth int64, ok bool) {
	start, _ := f.Index(addr)
	for i := start; i < start+longestPrologue; i++ {
		inst := f.Insts[i]
		if f.program.IsEmulated(inst) {
			isInside := func(target uint64) bool { return addr < target && target <= inst.Address }
			unseen, known := f.unseenWays()
			return inst, growth, known && !f.JoinsBetween(addr, inst.Address) && !slices.ContainsFunc(unseen, isInside)
		}
		if _, hasNext := f.next(i); !hasNext || !f.isLight(inst) {
			break
		}
		bytes, known := f.stackGrowth(inst)
		if growth += bytes; !known {
			break
		}
	}
	return Inst{}, 0, false
}

// EarlyEnd is an instruction after which only a few light ones are left of a call.
type EarlyEnd struct {
	Inst
	// Condition is, for a Branch, the code of the condition under which that is so.
	Condition uint8
	// CFA is the rule for the frame address there.
	CFA cfi.CFA
}

// EarlyEnds returns instructions of which each call that ends at one of the function's returns passes
// exactly one. It returns none unless some of them are emulated, and the return is not.
func (f *Function) EarlyEnds(ret Inst) []EarlyEnd {
	if f.program.IsEmulated(ret) {
		return nil
	}
	unseen, known := f.unseenWays()
	if !known {
		return nil
	}
	at, _ := f.Index(ret.Address)
	search := endSearch{f, f.predecessors(), append(slices.Clone(unseen), f.Entry)}
	ends, _ := search.before(at, longestEnding)
	for i, end := range ends {
		from := end.Address
		if end.Kind == Branch {
			from = end.Target // which before has set to where the call goes on
		}
		row, ok := f.program.EpilogueAt(from)
		if ends[i].CFA = row.CFA; !ok {
			return nil
		}
	}
	return ends
}

// endSearch goes backwards from a return.
type endSearch struct {
	*Function
	predecessors [][]int
	// entered has the addresses at which control comes in from elsewhere.
	entered []uint64
}

// before returns one end for each way to position i, if any of those is emulated.
func (s endSearch) before(i, steps int) (ends []EarlyEnd, ok bool) {
	if steps == 0 || slices.Contains(s.entered, s.Insts[i].Address) {
		return nil, false
	}
	for _, from := range s.predecessors[i] {
		inst := s.Insts[from]
		switch isEmulated := s.program.IsEmulated(inst) && !inst.Kind.calls(); {
		case isEmulated && inst.Kind == Branch && inst.Target != inst.End() && !s.InLoop(inst.Address):
			ends, ok = append(ends, s.branchTo(inst, s.Insts[i].Address)), true
		case isEmulated && inst.Kind != Branch:
			ends, ok = append(ends, EarlyEnd{Inst: inst}), true
		case s.isFiller(from):
		case !s.isLight(inst) || !inst.IsEasyToProbe() && !inst.IsPassedOver():
			return nil, false
		default:
			earlier, found := s.before(from, steps-1)
			if !found && inst.IsPassedOver() {
				return nil, false
			}
			if !found {
				earlier = []EarlyEnd{{Inst: inst}}
			}
			ends, ok = append(ends, earlier...), ok || found
		}
	}
	if !ok {
		return nil, false
	}
	return ends, true
}

// isFiller reports whether position i is padding that nothing leads to.
func (s endSearch) isFiller(i int) bool {
	for ; s.Insts[i].IsNop() && !slices.Contains(s.entered, s.Insts[i].Address); i-- {
		if ways := s.predecessors[i]; len(ways) != 1 || ways[0] != i-1 {
			return len(ways) == 0
		}
	}
	return false
}

func (s endSearch) branchTo(branch Inst, next uint64) EarlyEnd {
	end := EarlyEnd{Inst: branch}
	end.Condition, _ = conditionOf(s.Bytes(branch))
	if next != branch.Target {
		end.Condition ^= 1 // its opposite
	}
	end.Target = next
	return end
}

// findUnseenWays returns where code outside the function may jump into it: its cold part, if that
// has no symbol, and its neighbours in an assembly file. It reports false if a table of
// addresses may lead anywhere in it.
func (f *Function) findUnseenWays() (targets []uint64, known bool) {
	var indirect []int
	sources := f.nearbyJumps()
	for i, inst := range f.Insts {
		if inst.Kind == IndirectJump {
			indirect = append(indirect, i)
		} else if inst.jumps() && !f.Contains(inst.Target) && f.program.stubAt(inst.Target) == nil {
			sources = append(sources, inst.Target)
		}
	}
	if len(f.tailJumps(indirect)) < len(indirect) {
		return nil, false
	}
	for _, source := range sources {
		other, err := f.program.FunctionAt(source)
		if err != nil {
			return nil, false
		}
		for _, inst := range other.Insts {
			if (inst.jumps() || inst.Kind == Call) && f.Contains(inst.Target) {
				targets = append(targets, inst.Target)
			}
		}
	}
	return targets, true
}

// nearbyJumps returns where bytes around the function would jump into it, if an instruction began there.
func (f *Function) nearbyJumps() (sources []uint64) {
	const reach = 1024
	main := f.parts[slices.IndexFunc(f.parts, func(part Range) bool { return part.Contains(f.Entry) })]
	for _, around := range []Range{{main.Start - min(main.Start, reach), main.Start}, {main.End, main.End + reach}} {
		for around.Start < around.End && !f.program.file.IsCode(around.Start) {
			around.Start += 16 // as at the start of a segment
		}
		text, _ := f.program.file.Bytes(around.Start, around.End-min(around.Start, around.End))
		for at := range text {
			distance, isJump := jumpAt(f.program.file.Arch, text, at)
			source := around.Start + uint64(at)
			if target := source + uint64(distance); isJump && target != f.Entry && main.Contains(target) {
				sources = append(sources, source)
			}
		}
	}
	return sources
}

// jumpAt is linkAt for every kind of direct jump.
func jumpAt(arch elffile.Arch, text []byte, at int) (distance int64, ok bool) {
	if arch == elffile.ARM64 {
		inst, ok := decodeARM64(text[at:], uint64(at))
		return int64(inst.Target) - int64(at), ok && inst.jumps()
	}
	const shortJump, jump, escape, long = 0xeb, 0xe9, 0x0f, 6
	switch op := text[at]; {
	case (op == shortJump || op&0xf0 == 0x70) && at+1 < len(text):
		return 2 + int64(int8(text[at+1])), true
	case op == escape && at+long <= len(text) && text[at+1]&0xf0 == 0x80:
		return long + int64(int32(binary.LittleEndian.Uint32(text[at+2:]))), true
	case op == jump:
		return linkAt(arch, text, at)
	}
	return 0, false
}
