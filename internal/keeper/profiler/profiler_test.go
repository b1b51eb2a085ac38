package profiler

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"probesh/internal/keeper/profiler/record"
)

func TestThinningFollowsTheRateOfSwitches(t *testing.T) {
	const allowed = 10
	var state thinning
	for _, step := range []struct{ switches, least, most float64 }{{10_000, 2, 20}, {200, 2, 20}, {2, 2, 2}} {
		for range 20 {
			state.taken[switchEvent] = step.switches / float64(state.skipped[switchEvent]+1)
			state.skipped[switchEvent] = state.next(switchEvent, allowed, true)
		}
		if taken := state.taken[switchEvent]; taken < step.least || taken > step.most {
			t.Errorf("of %g switches, %g have their stacks copied", step.switches, taken)
		}
	}
}

func TestSpeedsAreSentWhenTheyChange(t *testing.T) {
	folder := t.TempDir()
	write := func(name, text string) {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	write("cpu0/cpu_capacity", "400\n")
	write("cpu1/cpu_capacity", "1024\n")
	write("cpu1/cpufreq/scaling_cur_freq", "2400000\n")
	s, out := findSpeeds(folder, 3), output{stream: &record.Stream{}}
	s.poll(1e9, &out)
	write("cpu1/cpufreq/scaling_cur_freq", "800000\n")
	s.poll(2e9, &out)
	var got []string
	for data := range slices.Chunk(out.data, len(out.data)/3) {
		var r record.Record
		out.stream.Read(&r, data)
		got = append(got, fmt.Sprint(r.CPU, r.Other, r.Value))
	}
	if want := []string{"0 400 0", "1 1024 2400", "1 1024 800"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAStackThatIsReadAfterARoundsEndIsSentInTheNext(t *testing.T) {
	r := recording{out: output{stream: &record.Stream{}}}
	waiter := &thread{tid: 9, pausedAt: 10, stack: &stackCopy{tid: 9, takenAt: 50}}
	r.held = append(r.held, waiter)
	if r.sendHeld(40); len(r.out.data) > 0 {
		t.Error("it was sent before the wait was known to have lasted")
	}
	r.sendHeld(60)
	var sent record.Record
	if len(r.out.data) == 0 || !r.out.stream.Read(&sent, r.out.data) || sent.Kind != record.Pause || sent.TID != 9 {
		t.Errorf("got %+v, want the pause of thread 9", sent)
	}
	if len(r.held) > 0 {
		t.Error("it is still held")
	}
}

func TestAStackComesThroughWhole(t *testing.T) {
	var sender, receiver record.Stream
	sent := record.Registers{PC: 5, Known: 3, General: [32]uint64{7, 8}}
	memory := bytes.Repeat([]byte("0123456789abcdef"), 1000)
	for _, size := range []int{16, len(memory), len(memory) - 800} {
		memory[len(memory)-size]++
		want := memory[len(memory)-size:]
		body := record.AppendStack(nil, &sent, []byte("a return"), want)
		data := sender.Append(nil, &record.Record{Kind: record.Sample, TID: 9, Body: body})
		var r record.Record
		var registers record.Registers
		isSound := receiver.Read(&r, data)
		if _, got, _ := record.ReadStack(r.Body, &registers); !isSound || registers != sent || !bytes.Equal(got, want) {
			t.Errorf("a stack of %d bytes came as %d, with %+v", size, len(got), registers)
		}
	}
}

func TestWhatProcSaysOfAWaitIsRead(t *testing.T) {
	registers := parseSyscall("7 0x1 0x2 0x3 0x4 0x5 0x6 0x7ffc10 0x7f2a\n")
	if registers.PC != 0x7f2a || registers.General[stackPointer] != 0x7ffc10 || parseSyscall("running\n").Known != 0 {
		t.Errorf("got %+v", registers)
	}
	got := parseKernelStack("[<0>] do_poll.constprop.0+0x1f/0x40\n[<0>] do_syscall_64+0x5/0x9 [module]\n")
	if !slices.Equal(got, []string{"do_poll", "do_syscall_64"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzProcFiles(f *testing.F) {
	f.Add("-1 0x7ffc10 0x7f2a\n[<0>] f+0x1/0x2\n")
	f.Fuzz(func(t *testing.T, text string) {
		parseSyscall(text)
		if slices.Contains(parseKernelStack(text), "") {
			t.Error("a function has no name")
		}
	})
}

func TestSamplesSlowDownOnlyIfMostAreCostly(t *testing.T) {
	const period = 1_000_000
	for want, efforts := range map[bool][]int64{true: {period / 8}, false: {period, period / 200}} {
		var state slowing
		got := false
		for i := range 64 {
			got = state.isTooFast(efforts[i%len(efforts)], period) || got
		}
		if got != want {
			t.Errorf("with efforts of %v, it is %v that the rate is too high", efforts, got)
		}
	}
}
