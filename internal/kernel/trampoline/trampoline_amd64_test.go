package trampoline

import (
	"fmt"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlySomeReleasesAreTried(t *testing.T) {
	for release, want := range map[string]bool{
		"6.1.0-31-amd64": false, "6.10.14": false, "6.11.0-9-generic": true, "6.13.2": true, "6.14.0": false, "7.12": false,
	} {
		if got := mayKill(release); got != want {
			t.Errorf("%s may kill: %v, want %v", release, got, want)
		}
	}
}

// Before 6.11 there is no such call to pass, and from 6.14 on it always does.
func TestTheTrialAgreesWithThisKernel(t *testing.T) {
	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		t.Fatal(err)
	}
	release := unix.ByteSliceToString(name.Release[:])
	var major, minor int
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err != nil {
		t.Fatal(err)
	}
	want := major*100+minor >= 611 && !Kills(release)
	if got, err := passesSeccomp(); got != want || err != nil {
		t.Errorf("on %s the call passes seccomp: %v (%v), want %v", release, got, err, want)
	}
}
