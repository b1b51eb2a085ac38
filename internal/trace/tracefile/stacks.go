package tracefile

import (
	"strings"

	"probesh/internal/trace"
)

func encodeCallStacks(e *encoder, t *trace.Trace) { encodeStacks(e, t.Tables().Stacks) }

// encodeStacks writes each distinct text and frame once, and then the stacks as numbers of frames.
func encodeStacks(e *encoder, all []trace.Stack) {
	var texts, frames, stacks listEncoder
	textNumbers, frameNumbers := map[string]int{}, map[*trace.StackEntry]int{}
	putTexts := func(item *encoder, all ...string) {
		for _, text := range all {
			item.count(numberIn(&texts, textNumbers, text, func(e *encoder) { e.strings(text) }))
		}
	}
	for _, stack := range all {
		item := stacks.next()
		item.flags(stack.Truncated)
		item.count(len(stack.Frames))
		for _, f := range stack.Frames {
			item.count(numberIn(&frames, frameNumbers, f, func(e *encoder) {
				putTexts(e, f.Function, f.File, f.Source)
				e.uint(f.Offset)
				e.uint(f.Address)
				e.uint(f.Start)
				e.uint(uint64(f.Code))
				e.count(len(f.Inlined))
				for _, inlined := range f.Inlined {
					putTexts(e, inlined.Function, inlined.Source)
				}
			}))
		}
	}
	texts.appendTo(e)
	frames.appendTo(e)
	stacks.appendTo(e)
}

// numberIn returns the place of key's item in a list, and writes the item on first sight.
func numberIn[K comparable](list *listEncoder, numbers map[K]int, key K, write func(*encoder)) int {
	number, seen := numbers[key]
	if !seen {
		number = list.n
		numbers[key] = number
		write(list.next())
	}
	return number
}

func decodeCallStacks(d *decoder) {
	decodeStacks(d, d.builder.Frame, func(frames []trace.FrameID, truncated bool) {
		d.stackIDs = append(d.stackIDs, d.builder.StackOf(frames, truncated))
	})
}

// decodeStacks reads what encodeStacks wrote. The two functions count the memory of what they keep.
func decodeStacks[F any](d *decoder, keepFrame func(*trace.StackEntry) F, keepStack func(frames []F, truncated bool)) {
	texts := d.stringList()
	text := func() string { return *pick(d, texts) }
	var frames, stack []F
	for range d.builtList() {
		f := trace.StackEntry{
			Function: text(), File: text(), Source: text(), Offset: d.uint(), Address: d.uint(), Start: d.uint(),
			Code: trace.Code(d.below(int(trace.ScriptCode) + 1)),
		}
		size := 0 // of its names, each of which may be long and be used again and again
		for range d.list() {
			inlined := trace.Inlined{Function: text(), Source: text()}
			f.Inlined, size = append(f.Inlined, inlined), size+len(inlined.Function)+len(inlined.Source)
			d.failed = d.failed || size > maxStringSize
		}
		frames = append(frames, keepFrame(&f))
		d.room -= frameIDSize
	}
	for range d.builtList() {
		var truncated bool
		d.flags(&truncated)
		stack = stack[:0]
		for range d.builtList() {
			stack = append(stack, *pick(d, frames))
			d.failed = d.failed || len(stack) > maxDepth
		}
		if !d.failed {
			keepStack(stack, truncated)
			d.room -= frameIDSize
		}
	}
}

const (
	frameIDSize = 4
	// maxDepth is far above the frames that fit in a copy of a stack.
	maxDepth = 1 << 22
)

// spelledStack is a stack of versions 1 and 2, which spell out each frame of each stack.
// The builder gets it once the section with its inlined functions has been read too.
type spelledStack struct {
	frames    []*spelledFrame
	truncated bool
}

// spelledFrame is shared among stacks.
type spelledFrame struct {
	function, file, source string
	offset, address        uint64
	inlined                string // the names, innermost first, each with a zero byte after it
}

func (d *decoder) share(f spelledFrame) *spelledFrame {
	shared := d.spelledFrames[f]
	if shared == nil {
		shared = new(f)
		d.spelledFrames[f] = shared
		d.room -= 8*itemSize + int64(len(f.function)+len(f.file)+len(f.source)+len(f.inlined))
	}
	return shared
}

func decodeSpelledStacks(d *decoder) {
	const pointerSize = 8
	text := func() string { return string(d.bytes()) }
	for range d.list() {
		var stack spelledStack
		d.flags(&stack.truncated)
		for range d.builtList() {
			f := spelledFrame{function: text(), file: text(), source: text(), offset: d.uint(), address: d.uint()}
			stack.frames = append(stack.frames, d.share(f))
			d.room -= pointerSize
		}
		d.spelledStacks = append(d.spelledStacks, stack)
	}
}

func decodeSpelledInlined(d *decoder) {
	for range d.builtList() {
		frame := pick(d, pick(d, d.spelledStacks).frames)
		var names []byte
		for range d.builtList() {
			names = append(append(names, d.bytes()...), 0)
			d.failed = d.failed || len(names) > maxStringSize
		}
		if !d.failed {
			with := **frame
			with.inlined = string(names)
			*frame = d.share(with)
		}
	}
}

// entry moves the frame's one line to the innermost function, whose line it is.
func (f *spelledFrame) entry() *trace.StackEntry {
	e := &trace.StackEntry{Function: f.function, File: f.file, Offset: f.offset, Address: f.address}
	source := f.source
	for name := range strings.FieldsFuncSeq(f.inlined, func(r rune) bool { return r == 0 }) {
		e.Inlined, source = append(e.Inlined, trace.Inlined{Function: name, Source: source}), ""
	}
	e.Source = source
	return e
}

func (d *decoder) buildSpelledStacks() {
	ids := map[*spelledFrame]trace.FrameID{}
	var frames []trace.FrameID
	for _, stack := range d.spelledStacks {
		frames = frames[:0]
		for _, f := range stack.frames {
			if _, seen := ids[f]; !seen {
				ids[f] = d.builder.Frame(f.entry())
			}
			frames = append(frames, ids[f])
		}
		d.stackIDs = append(d.stackIDs, d.builder.StackOf(frames, stack.truncated))
	}
	d.spelledStacks, d.spelledFrames = nil, nil
}
