package sideband

import (
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"probesh/internal/kernel/clock"
)

func nap(times int) {
	for range times {
		_ = unix.Nanosleep(&unix.Timespec{Nsec: 20_000}, nil)
	}
}

func TestSwitchesAreCompleteUnlessTheySayOtherwise(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s, err := OpenSwitches()
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	sleeps := func() int {
		var usage unix.Rusage
		_ = unix.Getrusage(unix.RUSAGE_THREAD, &usage)
		return int(usage.Nvcsw)
	}
	// check returns whether the switches claimed to be complete during the naps.
	check := func(naps int) bool {
		from := clock.Now()
		before := sleeps()
		nap(naps)
		slept := sleeps() - before
		until := clock.Now()
		switches := DecodeSwitches(nil, s.Drain())
		complete := switches[len(switches)-1]
		blocked := slices.DeleteFunc(switches, func(s Switch) bool {
			return s.Kind != Blocked || int(s.TID) != unix.Gettid() || s.Time < from || s.Time > until
		})
		isComplete := complete.Time <= from && complete.Until >= until
		if isComplete && len(blocked) < slept {
			t.Errorf("%d of %d sleeps were recorded, and none is said to be missing", len(blocked), slept)
		}
		return isComplete
	}
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0)
	for naps := 1000; check(naps); naps *= 2 {
		continue // until a buffer overflows
	}
	for try := 0; !check(10); try++ {
		if try == 100 {
			t.Fatal("the switches never became complete again")
		}
	}
}

func FuzzDecodeSwitches(f *testing.F) {
	f.Add(appendSwitch(appendSwitch(nil, Blocked, 1, 2), Complete, 1, 2))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, s := range DecodeSwitches(nil, data) {
			if s.Kind > Complete {
				t.Errorf("%+v is of no kind", s)
			}
		}
	})
}
