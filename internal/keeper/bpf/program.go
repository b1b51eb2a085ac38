package bpf

import (
	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"

	"probesh/internal/binary/elffile"
	"probesh/internal/keeper/bpf/recipe"
)

// A program serves many sites. The kernel hands it the cookie of the one that was hit,
// which has these parts, from its lowest bit up.
const (
	probeBits, branchBits, generationBits = 20, 8, 8
	branchShift                           = probeBits
	generationShift                       = branchShift + branchBits
	// The rest is the site's number, which lies where a record's Origin has it.
	siteShift = recipe.SiteShift
)

// The registers that keep their meaning all through a program.
const (
	contextReg = asm.R6 // the thread's registers
	recordReg  = asm.R7 // the record that is being made
	// The last two that calls preserve are for whatever step is under way.
	heldReg, otherReg = asm.R8, asm.R9
)

// The places on a program's stack, which has 512 bytes for it and what it calls.
const (
	cookieAt = -8
	idsAt    = -16 // see family.identify
	tallyAt  = -24 // the address of the probe's tally
	memoAt   = -32 // the address of the values that the call saved
	numberAt = -40 // where a number is read to
	frameAt  = -48
	taskAt   = -56
	topAt    = -64
	heldAt   = -72  // see branch.holdPointer
	keyAt    = -104 // up to four words
	sumsAt   = -168 // unfinished sums
	maxSums  = (keyAt - sumsAt) / wordSize
	// smallRecord is the room at spaceAt, for a record or for values to save.
	smallRecord = 288
	spaceAt     = sumsAt - smallRecord
)

// program is the code for some of a set's recipes, each of which is a branch of it.
type program struct {
	code
	set    *set
	number int // within the session
	arch   elffile.Arch
	// branches has the index in the set of each branch's recipe.
	branches []int
	// matchesStrings says that it calls the matchers' step function.
	matchesStrings bool
	// searchesStacks says that it calls the searchFunction.
	searchesStacks bool
	// onTracepoint says that its context is a tracepoint's record, and not the registers.
	onTracepoint bool
	err          error
}

// maxInstructions leaves room for one more recipe within the reach of a jump.
const maxInstructions = 12_000

func (p *program) isFull() bool {
	const maxBranches = 64 // which are tried in turn
	return len(p.branches) == maxBranches || len(p.instructions) > maxInstructions
}

// begin writes what comes before the branches.
func (p *program) begin() {
	p.keepThreadsStack()
	p.move(contextReg, asm.R1)
	p.call(asm.FnGetAttachCookie)
	p.store(asm.RFP, cookieAt, asm.R0)
	p.pointTo(asm.R1, p.set.control)
	p.load(heldReg, asm.R1, modeAt)
	if p.onTracepoint {
		p.unless(heldReg, asm.JNE, modeOff, p.exit)
	} else {
		p.unless(heldReg, asm.JEq, modeOn, p.handOver)
	}
	p.cookiePart(heldReg, branchShift, branchBits)
}

// keepThreadsStack makes the program run on the stack of the thread that hit the site.
//
// From Linux 6.13 the kernel would give it one stack for each CPU, which other threads
// overwrite while it sleeps or is preempted. It does not do so if the code has a tail
// call. This one is never reached, so the verifier removes it and asks for no arguments.
func (p *program) keepThreadsStack() {
	p.constant(asm.R0, 0)
	p.unless(asm.R0, asm.JEq, 0, func() { p.call(asm.FnTailCall) })
}

func (p *program) cookiePart(to asm.Register, shift, bits int64) {
	p.load(to, asm.RFP, cookieAt)
	p.apply(to, asm.RSh, shift)
	p.apply(to, asm.And, 1<<bits-1)
}

// handOver ends the program if the set is off, or if this hit is being dealt with by
// newer links. The mode is in heldReg.
//
// A site cannot be taken out of a link, so to disarm one probe of many, the rest get
// new links before the old ones go. For that moment the mode is the generation of the
// new links. Those run first, and leave a mark that tells the old ones to stand back.
func (p *program) handOver() {
	stop, older, proceed := p.newLabel(), p.newLabel(), p.newLabel()
	p.jumpIf(heldReg, asm.JEq, modeOff, stop)
	p.call(asm.FnGetCurrentTask)
	p.store(asm.RFP, keyAt, asm.R0)
	p.storeConstant(asm.RFP, keyAt+wordSize, int32(p.number), asm.DWord)
	p.move(asm.R1, contextReg)
	p.call(asm.FnGetFuncIp)
	p.move(otherReg, heldReg) // the mark is the site's address, and the generation
	p.apply(otherReg, asm.LSh, 64-generationBits)
	p.emit(asm.Xor.Reg(otherReg, asm.R0))
	p.cookiePart(asm.R1, generationShift, generationBits)
	p.jumpIfReg(asm.R1, asm.JNE, heldReg, older)
	p.store(asm.RFP, numberAt, otherReg)
	p.update(p.set.tracer.marks, keyAt, numberAt, ebpf.UpdateAny)
	p.jump(proceed)

	p.place(older)
	p.callOnMap(asm.FnMapLookupElem, p.set.tracer.marks, keyAt)
	p.jumpIf(asm.R0, asm.JEq, 0, proceed)
	p.load(asm.R0, asm.R0, 0)
	p.jumpIfReg(asm.R0, asm.JNE, otherReg, proceed)
	p.place(stop)
	p.exit()
	p.place(proceed)
}

// add writes a branch for one of the set's recipes.
func (p *program) add(index int) {
	number := len(p.branches)
	p.branches = append(p.branches, index)
	r := &p.set.Recipes[index]
	b := branch{program: p, Recipe: r, layout: r.Layout(p.arch)}
	p.unless(heldReg, asm.JNE, number, b.write)
}

// submit gives the program to the kernel.
func (p *program) submit(holder *owner) *ebpf.Program {
	p.exit()
	instructions := p.finish()
	if p.matchesStrings || p.searchesStacks {
		// A program that passes one of its functions to a helper must describe them.
		instructions[0] = btf.WithFuncMetadata(instructions[0], describeFunction("probe"))
	}
	if p.matchesStrings {
		instructions = append(instructions, p.set.matchers.stepFunction(p.set.Limits.StringBytes)...)
	}
	if p.searchesStacks {
		instructions = append(instructions, p.searchFunction()...)
	}
	if p.onTracepoint {
		return holder.newProgram(ebpf.ProgramSpec{Name: "event", Type: ebpf.TracePoint, Instructions: instructions})
	}
	return holder.newProgram(uprobeProgram(instructions))
}

// uprobeProgram may sleep, which lets it read a page that is not faulted in.
func uprobeProgram(instructions asm.Instructions) ebpf.ProgramSpec {
	return ebpf.ProgramSpec{
		Name: "probe", Type: ebpf.Kprobe, AttachType: ebpf.AttachTraceUprobeMulti, Flags: unix.BPF_F_SLEEPABLE,
		Instructions: instructions,
	}
}

func describeFunction(name string) *btf.Func {
	return &btf.Func{Name: name, Type: &btf.FuncProto{Return: &btf.Int{Name: "int", Size: 4, Encoding: btf.Signed}}}
}
