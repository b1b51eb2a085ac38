package interrupt

import (
	"context"
	"errors"
	"runtime"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// raise returns once the signal's handler has run.
func raise(t *testing.T, signal syscall.Signal) {
	t.Helper()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Tgkill(unix.Getpid(), unix.Gettid(), signal); err != nil {
		t.Fatal(err)
	}
}

func TestCtrlCGoesToTheInnermostClaim(t *testing.T) {
	r := Listen()
	statement, endStatement := r.Claim(r.Context())

	// A wait takes a signal that came just before it ended for another reason.
	for range 200 {
		_, endWait := r.Claim(statement)
		raise(t, syscall.SIGINT)
		if !endWait() || statement.Err() != nil {
			t.Fatal("the signal passed the wait by")
		}
	}
	if _, endWait := r.Claim(statement); endWait() {
		t.Error("an undisturbed wait was interrupted")
	}

	// The echo of a signal does not go on to the next claim out.
	_, endWait := r.Claim(statement)
	r.interrupt()
	r.claimedAt = time.Now().Add(time.Hour) // however slowly this runs
	r.interrupt()
	if !endWait() || statement.Err() != nil {
		t.Error("one Ctrl-C, delivered twice, stopped more than the wait")
	}

	raise(t, syscall.SIGINT)
	if !endStatement() || !errors.Is(context.Cause(statement), ErrInterrupted) || r.Context().Err() != nil {
		t.Error("the signal did not stop just the statement")
	}

	raise(t, syscall.SIGINT)
	<-r.Context().Done()
	if cause := context.Cause(r.Context()); !errors.Is(cause, ErrInterrupted) {
		t.Errorf("the program was stopped by %v", cause)
	}
}
