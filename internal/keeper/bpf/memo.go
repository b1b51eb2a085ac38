package bpf

import (
	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"

	"probesh/internal/keeper/bpf/recipe"
)

// A memo is what a call's entry keeps for its return. Its key is four words: the process,
// the task, the frame and the probe. Only a call with no frame goes by its thread instead,
// since goroutines and fibers may return in another. These are a memo's parts.
const (
	presentAt   = iota * wordSize // a bit for each saved value that could be read
	memoTopAt                     // the top of a stack that may move
	savedAt                       // the values
	memoKeySize = 4 * wordSize
)

// maxOpenCalls is how many memos a set has room for. Those of calls that never return
// are the oldest, and so the first to make way.
const maxOpenCalls = 1 << 15

func (o *owner) newMemos(saves int) *ebpf.Map {
	return o.newMap(ebpf.MapSpec{
		Name: "memos", Type: ebpf.LRUHash, KeySize: memoKeySize, ValueSize: uint32(savedAt + saves*wordSize),
		MaxEntries: maxOpenCalls,
	})
}

func (b *branch) makeMemoKey() {
	b.load(asm.R0, asm.RFP, idsAt)
	if b.Frame.Base != nil || b.Frame.Task != nil {
		b.apply(asm.R0, asm.RSh, 32)
	}
	b.store(asm.RFP, keyAt, asm.R0)
	b.load(asm.R1, asm.RFP, taskAt)
	b.store(asm.RFP, keyAt+wordSize, asm.R1)
	b.load(asm.R0, asm.RFP, frameAt)
	b.store(asm.RFP, keyAt+2*wordSize, asm.R0)
	b.cookiePart(asm.R0, 0, probeBits)
	b.store(asm.RFP, keyAt+3*wordSize, asm.R0)
}

// recall leaves at memoAt the address of the call's memo, or 0.
func (b *branch) recall() {
	if b.Memo == recipe.Recall {
		b.makeMemoKey()
		b.callOnMap(asm.FnMapLookupElem, b.set.memos, keyAt)
		b.store(asm.RFP, memoAt, asm.R0)
	}
}

func (b *branch) evaluateSaved(index int, absent label) {
	b.load(asm.R1, asm.RFP, memoAt)
	b.jumpIf(asm.R1, asm.JEq, 0, absent)
	b.load(asm.R0, asm.R1, presentAt)
	b.apply(asm.R0, asm.And, 1<<index)
	b.jumpIf(asm.R0, asm.JEq, 0, absent)
	b.load(asm.R0, asm.R1, savedAt+index*wordSize)
	if b.Frame.Top != nil {
		b.followMovedStack(asm.R1)
	}
	b.checkMemo(absent)
}

// checkMemo jumps if the memo has made way for another call's since it was recalled, as
// it may while the program sleeps or is preempted. It preserves R0.
func (b *branch) checkMemo(gone label) {
	b.store(asm.RFP, numberAt, asm.R0)
	b.makeMemoKey()
	b.callOnMap(asm.FnMapLookupElem, b.set.memos, keyAt)
	b.jumpIf(asm.R0, asm.JEq, 0, gone)
	b.load(asm.R0, asm.RFP, numberAt)
}

// followMovedStack corrects R0 if it pointed into a goroutine's stack, between the call's
// frame and the top. The runtime moves the stack when it grows.
func (b *branch) followMovedStack(memo asm.Register) {
	const belowFrame = 2 * wordSize // where the entry's stack pointer may be
	elsewhere := b.newLabel()
	b.load(asm.R2, memo, memoTopAt)
	b.move(asm.R3, asm.R0)
	b.emit(asm.Sub.Reg(asm.R3, asm.R2)) // the distance from the top, as the frame has it
	b.jumpIf(asm.R3, asm.JSGE, 0, elsewhere)
	b.load(asm.R2, asm.RFP, frameAt)
	b.apply(asm.R2, asm.Add, -belowFrame)
	b.jumpIfReg(asm.R3, asm.JSLT, asm.R2, elsewhere)
	b.load(asm.R0, asm.RFP, topAt)
	b.emit(asm.Add.Reg(asm.R0, asm.R3))
	b.place(elsewhere)
}

// remember does the site's part in keeping memos, once the record is done with.
func (b *branch) remember() {
	switch b.Memo {
	case recipe.Save:
		b.save(ebpf.UpdateAny)
	case recipe.SaveFirst:
		b.save(ebpf.UpdateNoExist)
	case recipe.Recall, recipe.Forget:
		b.forget()
	}
}

func (b *branch) forgetRecalled() {
	if b.Memo == recipe.Recall {
		b.forget()
	}
}

func (b *branch) forget() {
	b.makeMemoKey()
	b.callOnMap(asm.FnMapDeleteElem, b.set.memos, keyAt)
}

func (b *branch) save(flags ebpf.MapUpdateFlags) {
	for at := 0; at < int(b.set.memos.ValueSize()); at += wordSize {
		b.storeConstant(asm.RFP, spaceAt+at, 0, asm.DWord)
	}
	b.load(asm.R0, asm.RFP, topAt)
	b.store(asm.RFP, spaceAt+memoTopAt, asm.R0)
	for index, fetch := range b.Saves {
		if fetch.Value == nil {
			continue
		}
		absent := b.newLabel()
		b.evaluateNumber(fetch, absent)
		b.store(asm.RFP, spaceAt+savedAt+index*wordSize, asm.R0)
		b.load(asm.R0, asm.RFP, spaceAt+presentAt)
		b.apply(asm.R0, asm.Or, 1<<index)
		b.store(asm.RFP, spaceAt+presentAt, asm.R0)
		b.place(absent)
	}
	b.makeMemoKey()
	b.update(b.set.memos, keyAt, spaceAt, flags)
}
