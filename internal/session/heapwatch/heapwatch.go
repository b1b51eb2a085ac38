// Package heapwatch arms the allocators that a workload uses, and afterwards checks that it used no others.
package heapwatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"probesh/internal/binary/allocators"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/symbols"
	"probesh/internal/kernel/procfs"
	"probesh/internal/probe/plan"
	"probesh/internal/session"
)

// Options say whose allocators to arm, besides those of the processes that are traced already.
type Options struct {
	// Command is what is about to be launched.
	Command []string
	// Files must each have an allocator.
	Files []string
	// Prefixes are the beginnings of an allocator's names, besides the well-known ones.
	Prefixes []string
	Debug    string
	// Arm has what all the probes share.
	Arm session.ArmOptions
}

// Watch is the armed allocators.
type Watch struct {
	Probes []*session.Probe

	session  *session.Session
	options  Options
	prefixes []string
	// examined has the files that were searched for an allocator, and examinedPaths their paths.
	examined      map[elffile.Identity]bool
	examinedPaths map[string]bool
	// opened has the files of the processes that were running, which may be replaced before those end.
	opened map[procfs.FileID]*symbols.Binary
}

// Arm finds the allocators and arms their functions.
func Arm(ctx context.Context, s *session.Session, options Options) (*Watch, error) {
	w := &Watch{session: s, options: options, prefixes: slices.Concat(allocators.Prefixes, options.Prefixes)}
	w.examined, w.examinedPaths = map[elffile.Identity]bool{}, map[string]bool{}
	w.opened = map[procfs.FileID]*symbols.Binary{}
	files, err := w.files(ctx)
	if err != nil {
		return nil, err
	}
	var entries []allocators.Entry
	for _, file := range files {
		if w.examined[file.File.ID] {
			continue
		}
		w.examined[file.File.ID], w.examinedPaths[file.File.Path] = true, true
		found, err := allocators.Find(s.Library, file, w.prefixes)
		if err != nil {
			return nil, err
		}
		entries = append(entries, found...)
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("no allocator was found in the program or its libraries; %s", nameOne)
	}
	for _, batch := range inBatches(entries) {
		if err := w.arm(ctx, batch); err != nil {
			return nil, errors.Join(err, s.Disarm(w.Probes))
		}
	}
	return w, nil
}

const nameOne = "name the file that has malloc with --lib, give the beginning of other names with --prefix, " +
	"or give a stripped file's debug file with --debug"

func (w *Watch) files(ctx context.Context) (files []*symbols.Binary, err error) {
	for _, name := range w.options.Files {
		file, err := w.named(name)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	mapped, _ := w.session.MappedCode()
	for _, code := range mapped {
		if file, _ := w.open(code); file != nil { // Missed tells of the others
			files, w.opened[code.ID] = append(files, file), file
		}
	}
	if len(mapped) > 0 && len(w.options.Command) == 0 {
		return files, nil
	}
	foreseen, err := w.foresee(ctx, w.options.Command)
	return append(files, foreseen...), err
}

func (w *Watch) named(name string) (*symbols.Binary, error) {
	// For a stripped file, this asks debuginfod.
	quietly := symbols.ListOptions{Debug: w.options.Debug, Quiet: true}
	if _, err := w.session.Library.List(name, "malloc", quietly); err != nil {
		return nil, err
	}
	file, err := w.session.Library.Open(name, w.options.Debug)
	if err != nil {
		return nil, err
	}
	names, err := allocators.Names(file, w.prefixes)
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("%s defines no malloc or operator new; %s", file.File.Path, nameOne)
	}
	return file, err
}

// batch is functions that are armed alike.
type batch struct {
	allocators.Function
	subjects []session.Subject
}

// inBatches puts what frees before what allocates, so that in a process which is
// running, no block is seen whose free could go unseen.
func inBatches(entries []allocators.Entry) (batches []batch) {
	taken := map[string]bool{}
	for _, entry := range entries {
		at := slices.IndexFunc(batches, func(b batch) bool { return slices.Equal(b.Args, entry.Args) })
		if at < 0 {
			at, batches = len(batches), append(batches, batch{Function: entry.Function})
		}
		name := probeName(entry, taken)
		taken[name] = true
		batches[at].subjects = append(batches[at].subjects, session.Subject{Symbol: entry.Symbol, Name: name})
	}
	turn := func(b batch) int {
		switch {
		case !b.Allocates():
			return 0
		case b.Has(allocators.Frees):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(batches, func(a, b batch) int { return cmp.Compare(turn(a), turn(b)) })
	return batches
}

// probeName begins with the function's name, by which the replay knows its Effect.
func probeName(entry allocators.Entry, taken map[string]bool) string {
	name, file := entry.Name, entry.Symbol.Binary.File.Path
	if strings.HasPrefix(name, "_Z") {
		name = entry.Symbol.Spelling()
	}
	for _, choice := range []string{name, name + " in " + filepath.Base(file)} {
		if !taken[choice] {
			return choice
		}
	}
	return fmt.Sprintf("%s in %s+%#x", name, file, entry.Symbol.Offset)
}

// arm falls back, for a function whose result cannot be had, on its entry alone. Its calls
// then count as unknown, which matters only if there are any.
func (w *Watch) arm(ctx context.Context, b batch) error {
	whole := w.optionsFor(b.Function)
	if w.try(ctx, b.subjects, whole) == nil {
		return nil
	}
	entryOnly := whole
	entryOnly.Return, entryOnly.Retval, entryOnly.RetvalType, entryOnly.RetArgs = false, false, "", nil
	for i := range b.subjects {
		if one := b.subjects[i : i+1]; w.try(ctx, one, whole) != nil {
			if err := w.try(ctx, one, entryOnly); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Watch) try(ctx context.Context, subjects []session.Subject, options session.ArmOptions) error {
	probes, err := w.session.Arm(ctx, subjects, options)
	w.Probes = append(w.Probes, probes...)
	return err
}

func (w *Watch) optionsFor(function allocators.Function) session.ArmOptions {
	options := w.options.Arm
	options.Quiet = true // of a hundred functions most are never called, and the replay sees what went wrong
	options.Return, options.ResultOnly = function.Allocates(), !options.KernelReturns
	if function.Allocates() {
		options.Stack, options.Retval, options.RetvalType = true, true, "u64"
	}
	for i, value := range function.Args {
		fetch := func(format string) plan.Arg {
			return plan.Arg{Label: string(value), Expr: fmt.Sprintf(format, i), Param: -1}
		}
		switch value {
		case "":
		case allocators.Block:
			options.RetArgs, options.RetvalType = []plan.Arg{fetch("+0(arg%d):u64")}, "s32"
		case allocators.Text:
			options.Args = append(options.Args, fetch("arg%d:string"))
		default:
			options.Args = append(options.Args, fetch("arg%d:u64"))
		}
	}
	return options
}
