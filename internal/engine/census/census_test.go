package census

import (
	"math"
	"slices"
	"testing"

	"probesh/internal/kernel/procfs"
	"probesh/internal/kernel/sideband"
)

// history applies records a nanosecond apart.
type history struct {
	*Census
	now int64
}

func (h *history) apply(r sideband.Record) {
	h.now++
	r.Time = h.now
	h.Apply(&r)
}

func (h *history) fork(parent, pid, tid int32) {
	h.apply(sideband.Record{Kind: sideband.Fork, PID: pid, TID: tid, ParentPID: parent, ParentTID: parent})
}

func (h *history) exec(pid int32, comm string) {
	h.apply(sideband.Record{Kind: sideband.Exec, PID: pid, TID: pid, Comm: comm})
}

func (h *history) exit(pid, tid int32) {
	h.apply(sideband.Record{Kind: sideband.Exit, PID: pid, TID: tid})
}

func (h *history) traced() (pids []int32) {
	for _, image := range h.Living().Images {
		pids = append(pids, image.PID)
	}
	return pids
}

// launched returns a census in which process 10 has just begun the program "main".
func launched() *history {
	h := &history{Census: New()}
	h.fork(1, 10, 10)
	h.ExpectLaunch(10, h.now)
	h.exec(10, "main")
	return h
}

func TestAGateIsNotTracedUntilItsNextExec(t *testing.T) {
	h := &history{Census: New()}
	h.fork(1, 10, 10)
	h.ExpectLaunch(10, h.now+1)
	h.exec(10, "probesh")
	if !h.IsGate(10) || len(h.traced()) != 0 {
		t.Fatalf("the gate's own exec made %v traced", h.traced())
	}
	h.exec(10, "main")
	if h.IsGate(10) || !slices.Equal(h.traced(), []int32{10}) {
		t.Fatalf("after the program's exec, %v are traced", h.traced())
	}
}

func TestOrphansStayTracedAndStrangersNever(t *testing.T) {
	h := launched()
	h.fork(10, 11, 11)
	h.exec(11, "child")
	h.fork(1, 12, 12)
	h.exit(10, 10)
	if image := h.Thread(11).Image; !slices.Equal(h.traced(), []int32{11}) || image.Launch != 10 {
		t.Errorf("%v are traced, and the child is %+v", h.traced(), image)
	}
	h.exit(11, 11)
	h.fork(1, 11, 11)
	h.exec(11, "stranger")
	if len(h.traced()) != 0 {
		t.Errorf("a pid that was used again is traced: %v", h.traced())
	}
}

func TestAProcessLivesAsLongAsAnyOfItsThreads(t *testing.T) {
	h := launched()
	h.fork(10, 10, 20)
	h.exit(10, 10)
	if thread := h.Thread(20); len(h.traced()) != 1 || thread.Image.PID != 10 || thread.Comm != "main" {
		t.Fatalf("got %+v", thread)
	}
	h.exit(10, 20)
	if len(h.traced()) != 0 {
		t.Error("it outlived its threads")
	}
}

func TestAChildHasItsParentsCodeUntilItExecs(t *testing.T) {
	h := launched()
	code := procfs.Mapping{Start: 0x1000, End: 0x2000, Path: "/bin/main", Executable: true}
	code.File.Inode = 7
	h.apply(sideband.Record{Kind: sideband.Map, PID: 10, TID: 10, Mapping: code})
	h.fork(10, 11, 11)
	if _, ok := h.Thread(11).Image.CodeAt(0x1800); !ok {
		t.Error("the child lacks it")
	}
	h.exec(11, "other")
	if _, ok := h.Thread(11).Image.CodeAt(0x1800); ok {
		t.Error("the new program has it")
	}
}

func TestAnIntroductionNamesOnlyAnUnknownThread(t *testing.T) {
	h := launched()
	h.apply(sideband.Record{Kind: sideband.Introduce, PID: 10, TID: 10, Comm: "a later name"})
	h.apply(sideband.Record{Kind: sideband.Introduce, PID: 5, TID: 6, Comm: "old"})
	if known, old := h.Thread(10), h.Thread(6); known.Comm != "main" || old.Comm != "old" || old.Image.PID != 5 {
		t.Errorf("got %+v and %+v", known, old)
	}
}

func TestManyRunsOfOneProgramTakeTheRoomOfOne(t *testing.T) {
	h := launched()
	for pid := int32(100); pid < 1100; pid++ {
		h.fork(10, pid, pid)
		h.exec(pid, "cc")
		h.exit(pid, pid)
	}
	if seen := h.Snapshot(); len(seen.Images) > 5 || seen.Blind {
		t.Errorf("%d images, blind: %v", len(seen.Images), seen.Blind)
	}
	h.Forget(h.now)
	if seen := h.Snapshot(); len(seen.Images) != 1 {
		t.Errorf("%d images are left", len(seen.Images))
	}
}

func TestASetuidProgramOutlivesItsExitRecord(t *testing.T) {
	h := &history{Census: New()}
	h.fork(1, 10, 10)
	h.ExpectLaunch(10, h.now)
	for _, program := range []string{"first", "second"} {
		h.exec(10, program)
		h.exit(10, 10)
		h.apply(sideband.Record{Kind: sideband.Map, PID: 10, TID: 10})
		if !slices.Equal(h.traced(), []int32{10}) {
			t.Fatalf("the %s is not traced", program)
		}
	}
}

func TestLostRecordsSayNothingOfALaterLaunch(t *testing.T) {
	h := &history{Census: New()}
	h.apply(sideband.Record{Kind: sideband.Lost})
	if seen := h.Snapshot(); !seen.Blind || seen.TracedBlind {
		t.Errorf("with nothing traced: %+v", seen)
	}
	h.ExpectLaunch(7, math.MaxInt64)
	h.apply(sideband.Record{Kind: sideband.Lost})
	if h.Snapshot().TracedBlind || !h.IsGate(7) {
		t.Error("the launch was still to come")
	}
	h = launched()
	h.apply(sideband.Record{Kind: sideband.Lost})
	if !h.Snapshot().TracedBlind {
		t.Error("a traced process was alive")
	}
}
