package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

const (
	librbd = "/usr/lib/x86_64-linux-gnu/librbd.so.1"
	// snapSet is early in librbd's DWARF, and lastUnit is in its last unit.
	snapSet        = "librbd::ImageCtx::snap_set"
	snapSetMangled = "_ZN6librbd8ImageCtx8snap_setEm"
	lastUnit       = "_ZNSt6vectorI12ObjectExtentSaIS0_EE17_M_realloc_insertIJR8object_tRmS6_S6_S6_EEE" +
		"vN9__gnu_cxx17__normal_iteratorIPS0_S2_EEDpOT_"
)

// finders look a function up, each by the spelling that is quickest for it.
// bpftrace prints no offset, so a right name stands for one.
func (b *bench) finders(file, name, mangled, offset string) []trial {
	const listed = `[ "$(bpftrace -l "$0")" = "$0" ] && echo "answer=$1"`
	return []trial{
		b.script(`print("answer=" + hex(resolve(argv[0], argv[1]).offset))`, file, name),
		{tool: "bpftrace", argv: []string{"sh", "-c", listed, "uprobe:" + file + ":" + mangled, offset}},
		perfDefinition(file, mangled, `(?m):(0x[0-9a-f]+)$`),
		gdb(`(?:address|at) (0x[0-9a-f]+)`, []string{"info address " + mangled}, file),
	}
}

func (b *bench) resolve() error {
	notes, err := output("readelf", "-n", librbd)
	if err != nil {
		return err
	}
	folder, name := find(`Build ID: (..)`, notes), find(`Build ID: ..(\w+)`, notes)
	debugFile := fmt.Sprintf("/usr/lib/debug/.build-id/%s/%s.debug", folder, name)
	offset, err := offsetOf(librbd, debugFile, snapSetMangled)
	if err != nil {
		return err
	}
	s := b.compare("resolve: "+snapSet+" in librbd", offset, b.finders(librbd, snapSet, snapSetMangled, offset)...)
	b.atLeast("faster than bpftrace, ×", ratio(s[1].wall, s[0].wall), 5, s[:2]...)
	return nil
}

func (b *bench) argument() error {
	// arm returns the samples with a filled cache on each engine, with an empty one, and of perf.
	arm := func(name, mangled, argument, register string) ([]sample, error) {
		const definition = `[= ]%(\w+)[: ]`
		const script = "arm(resolve(argv[0], argv[1]), args = [argv[2]])"
		ours := trial{"probesh", []string{b.probesh, "--verbose", "-c", script, librbd, name, argument}, definition}
		if _, err := output(ours.argv...); err != nil {
			return nil, err
		}
		const withEmptyCache = `XDG_CACHE_HOME=$(mktemp -d -p "$HOME") "$@"`
		first := trial{"probesh, first", slices.Concat([]string{"sh", "-c", withEmptyCache, "sh"}, ours.argv), definition}
		return b.compare(fmt.Sprintf("argument: arm %.40s with %s", name, argument), register,
			ours.onBoth(first, perfDefinition(librbd, mangled+" "+argument, definition))...), nil
	}
	// The calling convention gives the answers: `this` is in %di, and the next in %si.
	s, err := arm(snapSet, snapSetMangled, "in_snap_id", "si")
	if err != nil {
		return err
	}
	b.atLeast("faster than perf the first time, ×", ratio(s[3].wall, s[2].wall), 3, s[2:]...)
	b.atLeast("less memory than perf, ×", ratio(s[3].memory, s[2].memory), 2, s[2:]...)
	if s, err = arm(lastUnit, lastUnit, "this", "di"); err != nil {
		return err
	}
	b.atLeast("faster than perf in the last unit the first time, ×", ratio(s[3].wall, s[2].wall), 1, s[2:]...)
	b.atMost("seconds for the last unit the second time", s[0].wall.Seconds(), 0.2, s[0])
	return nil
}

func (b *bench) symbols() error {
	var ours []sample
	for _, n := range []int{100_000, 1_000_000} {
		mangled := func(i int) string { return fmt.Sprintf("_ZN7WebCore11Class%06d6updateEi", i) }
		file, err := assemble(fmt.Sprint("symbols", n), n, mangled)
		if err != nil {
			return err
		}
		offset, err := offsetOf(file, file, mangled(n-1))
		if err != nil {
			return err
		}
		name := fmt.Sprintf("Class%06d::update", n-1)
		finders := b.finders(file, name, mangled(n-1), offset)
		ours = append(ours, b.compare(fmt.Sprintf("symbols: resolve one of %d", n), offset, finders...)[0])
	}
	b.linear(ours[0], ours[1])
	return nil
}

// assemble makes a program that calls each of n functions once.
func assemble(program string, n int, name func(int) string) (string, error) {
	source, err := os.Create(program + ".s")
	if err != nil {
		return "", err
	}
	text := bufio.NewWriter(source)
	for i := range n {
		fmt.Fprintf(text, ".type %s, @function\n%[1]s: push %%rbp; pop %%rbp; ret\n.size %[1]s, 3\n", name(i))
	}
	fmt.Fprintln(text, ".globl main\n.type main, @function\nmain:")
	for i := range n {
		fmt.Fprintln(text, "call", name(i))
	}
	fmt.Fprintln(text, "xor %rax, %rax; ret\n.size main, .-main")
	if err := errors.Join(text.Flush(), source.Close()); err != nil {
		return "", err
	}
	return compile(source.Name())
}

// compile returns the absolute path of the program that a source file makes.
func compile(source string) (string, error) {
	stem, _, _ := strings.Cut(source, ".")
	program := os.Getenv("HOME") + "/" + stem
	_, err := output("gcc", "-O2", "-Wl,-z,noexecstack", "-o", program, source)
	return program, err
}
