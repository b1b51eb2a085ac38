package stacks

import (
	"cmp"
	"path"
	"strings"
	"sync"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/jit"
	"probesh/internal/binary/machine"
	"probesh/internal/trace"
)

// generatedCode is what one process has written about the code that it generates.
type generatedCode struct {
	files machine.Files
	pid   int32

	// mu guards the rest, since stacks are named while others are unwound.
	mu       sync.Mutex
	dumpPath string
	tables   [2]jit.Table // by jit.Format
	uses     map[useKey]*use
	// isStale says that a stack has passed through since the files were last read for naming.
	isStale bool
}

type useKey struct {
	addr uint64
	name string // as far as it was known then
}

// use is an address in generated code, over the times at which stacks passed through it. It
// is named only when the trace is read, since a runtime may write its names late, even as it exits.
type use struct {
	place
	first, last int64
}

// IsDump reports whether a path is that of a jitdump file. A runtime maps that file, to say where it is.
func IsDump(file string) bool {
	return strings.HasSuffix(file, ".dump") && strings.HasPrefix(path.Base(file), "jit-")
}

// placeAt returns the place for an address at a time, and whether it has a name yet.
func (g *generatedCode) placeAt(addr uint64, when int64, arch elffile.Arch) (p *place, named bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if when >= g.tables[jit.PerfMap].Cursor.Time {
		g.refresh()
	}
	key := useKey{addr, g.nameAt(addr, when)}
	u := g.uses[key]
	if u == nil {
		if g.uses == nil || len(g.uses) > maxLinks {
			g.uses = map[useKey]*use{}
		}
		u = &use{first: when, last: when}
		u.entry = sync.OnceValue(func() trace.StackEntry { return g.describe(key, u) })
		u.way = wayOutOfGenerated(key.name, arch)
		g.uses[key] = u
	}
	u.first, u.last, g.isStale = min(u.first, when), max(u.last, when), true
	return &u.place, key.name != ""
}

func (g *generatedCode) nameAt(addr uint64, when int64) string {
	return cmp.Or(g.tables[jit.Dump].NameAt(addr, when), g.tables[jit.PerfMap].NameAt(addr, when))
}

func (g *generatedCode) describe(key useKey, u *use) trace.StackEntry {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isStale {
		g.isStale = false
		g.refresh()
	}
	if g.uses[key] == u {
		delete(g.uses, key) // later stacks may find other code there
	}
	written := g.nameAt(key.addr, u.first)
	name := jit.Parse(written)
	if last := g.nameAt(key.addr, u.last); last != written && jit.Parse(last) != name {
		name = jit.Name{}
	}
	entry := trace.StackEntry{Function: name.Function, Source: name.Source, Code: trace.ScriptCode}
	if name.IsHelper || name.Function == "" {
		entry.Code = trace.GeneratedCode
	}
	return entry
}

// refresh reads what is new. That covers every sample so far, so the longer it takes, the rarer it is.
func (g *generatedCode) refresh() {
	const mostBatches = 64
	for format, file := range [...]string{jit.PerfMap: "", jit.Dump: g.dumpPath} {
		table := &g.tables[format]
		for range mostBatches {
			request := machine.NamesRequest{PID: g.pid, Format: jit.Format(format), Path: file, From: table.Cursor}
			batch, err := g.files.GeneratedNames(request)
			if err != nil { // code whose file cannot be read has no names
				table.Cursor.Time = max(table.Cursor.Time, batch.Next.Time)
				break
			}
			if table.Add(batch); !batch.More {
				break
			}
		}
	}
}

func (g *generatedCode) setDump(file string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if file != g.dumpPath && file != "" {
		g.dumpPath = file
		g.refresh()
	}
}

func (g *generatedCode) bytes() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.tables[jit.PerfMap].Bytes() + g.tables[jit.Dump].Bytes()
}

// wayOutOfGenerated follows the frame pointer, which nearly all generated code keeps. Python's
// trampolines may not. Their frame is two words, the second of which is the return address.
func wayOutOfGenerated(name string, arch elffile.Arch) way {
	if !jit.IsPython(name) {
		return way{by: byFramePointer}
	}
	row := entryRow(arch)
	row.CFA.Offset = 2 * wordSize
	row.Rules[row.ReturnColumn] = cfi.Rule{Kind: cfi.AtOffset, Operand: -wordSize}
	return way{byTrampoline, rulesOf(row)}
}

// stepOutOfTrampoline restores the frame pointer, if this is a trampoline that has saved it.
func (f *frame) stepOutOfTrampoline(r *rules) (uint64, outcome) {
	sp, hasSP := f.Register(f.SP)
	fp, hasFP := f.Register(f.FP)
	if hasFP && (!hasSP || fp == sp) {
		pc, result := f.stepByFramePointer()
		f.set(f.SP, fp+2*wordSize, true)
		return pc, result
	}
	return f.stepByRules(r)
}
