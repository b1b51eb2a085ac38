package main

import (
	"fmt"
	"slices"
	"strings"
)

// script is probesh running Starlark, which must print "answer=...".
func (b *bench) script(code string, args ...string) trial {
	return trial{tool: "probesh", argv: slices.Concat([]string{b.probesh, "-c", code}, args)}
}

// bundled is one of probesh's own tools, whose answer is a function's calls.
func (b *bench) bundled(tool, file, function string, command []string) trial {
	argv := slices.Concat([]string{b.probesh, tool, "--json", file, function, "--"}, command)
	return trial{"probesh", argv, `"calls": *(\d+)`}
}

// on returns one of probesh's trials, with the engine chosen.
func (t trial) on(engine string) trial {
	t.tool, t.argv = "probesh "+engine, slices.Concat([]string{"PROBESH_ENGINE=" + engine}, t.argv)
	return t
}

// onBoth returns a trial on the bpf engine, then on ftrace, and then its peers.
func (t trial) onBoth(peers ...trial) []trial {
	return append([]trial{t.on("bpf"), t.on("ftrace")}, peers...)
}

func (t trial) isOurs() bool { return strings.HasPrefix(t.tool, "probesh") }

// bpftrace runs a program whose map @ is the answer.
func bpftrace(program string, command []string) trial {
	return trial{"bpftrace", []string{"bpftrace", "-q", "-e", program, "-c", strings.Join(command, " ")}, `@: (\d+)`}
}

func bpftraceCount(file, function string, command []string) trial {
	return bpftrace(fmt.Sprintf("uprobe:%s:%s /pid == cpid/ { @ = count() }", file, function), command)
}

func perf(mode, file string, functions, command []string) trial {
	argv := slices.Concat([]string{"sh", "perf.sh", mode, file, strings.Join(functions, " ")}, command)
	return trial{tool: "perf", argv: argv}
}

// perfDefinition only works out a probe's definition, and does not place it.
func perfDefinition(file, probe, answer string) trial {
	return trial{"perf", []string{"perf", "probe", "--no-demangle", "-x", file, "-D", "bench=" + probe}, answer}
}

func gdb(answer string, commands []string, target ...string) trial {
	argv := []string{"gdb", "-batch", "-nx"}
	for _, command := range commands {
		argv = append(argv, "-ex", command)
	}
	return trial{"gdb", slices.Concat(argv, []string{"--args"}, target), answer}
}

// raw is tracefs with an offset that is already known, and no reader.
func raw(file, offset string, command []string) trial {
	return trial{tool: "tracefs", argv: slices.Concat([]string{"sh", "raw.sh", file + ":" + offset}, command)}
}

// offsetOf asks binutils for a function's file offset, in hexadecimal: the
// answer must not come from a tool that is on trial.
func offsetOf(file, symbolFile, symbol string) (string, error) {
	text, err := output("sh", "-c", `address=0x$({ nm "$1"; nm -D "$1"; } 2>/dev/null |
			awk -v name="$2" '{ sub(/@.*/, "") } $3 == name { print $1; exit }')
		objdump -dF --start-address=$address --stop-address=$((address + 1)) "$0"`, file, symbolFile, symbol)
	offset := find(`File Offset: (0x[0-9a-f]+)`, text)
	if err == nil && offset == "" {
		err = fmt.Errorf("%s has no function %s", symbolFile, symbol)
	}
	return offset, err
}
