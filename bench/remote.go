package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"probesh/internal/testrig/relay"
)

// relayArg makes this program stand for ssh: `bench relay HOST COMMAND`.
const relayArg = "relay"

// runRelay runs a command here, as if over a link with 50 ms of round trip and
// 20 Mbit/s. Unlike ssh it has no login, so none is in the figures.
func runRelay(command string) error {
	cmd := exec.Command("sh", "-c", command)
	cmd.Stderr = os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	wire := relay.Wire{RoundTrip: 50 * time.Millisecond, BitsPerSecond: 20e6}
	var sent, received atomic.Int64
	go wire.Carry(stdin, os.Stdin, &received)
	wire.Carry(os.Stdout, stdout, &sent)
	fmt.Fprintf(os.Stderr, "link_bytes=%d\n", sent.Load())
	return cmd.Wait()
}

func (b *bench) remote() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	onDevice := []string{"env", "PROBESH_SSH='" + self + "' " + relayArg, b.probesh, "--host", "device"}
	if err := b.remoteStart(onDevice); err != nil {
		return err
	}
	return b.remoteEvents(onDevice)
}

// remoteStart times wkphase up to the moment at which the browser, which it
// launches once all is armed, begins.
func (b *bench) remoteStart(onDevice []string) error {
	webkit := filepath.Join(os.Getenv("HOME"), "webkit")
	build := filepath.Join(filepath.Dir(b.probesh), "e2e/testdata/sources/webkit/build.sh")
	if _, err := output("sh", build, webkit); err != nil {
		return err
	}
	command := slices.Concat(onDevice, []string{
		"wkphase", "--json", "--lib", webkit + "/libwebkitgtk-6.0.so.4", "--debug", webkit,
		"--", "sh", "-c", `date +began_ns=%s%N; exec "$0" 12`, webkit + "/epiphany",
	})
	var delays []time.Duration
	for range 1 + maxRuns {
		start := time.Now()
		text, err := output(command...)
		if err != nil {
			return err
		}
		if calls := number(`"updateRendering": *\{"calls": *(\d+)`, text); calls != 12 {
			return fmt.Errorf("wkphase saw %d of 12 frames:\n%s", calls, text)
		}
		delays = append(delays, time.Unix(0, number(`began_ns=(\d+)`, text)).Sub(start))
	}
	fmt.Printf("\nremote: wkphase over 50 ms and 20 Mbit/s; the first run, which copies probesh, records after %.1f s\n",
		delays[0].Seconds())
	slices.Sort(delays[1:])
	b.atMost("seconds until a later run records", delays[1+maxRuns/2].Seconds(), 1)
	return nil
}

// remoteEvents makes events faster than the link takes them, into a buffer that
// holds the rest, and times how long they take to cross.
func (b *bench) remoteEvents(onDevice []string) error {
	const calls = 2_000_000
	program, err := compile("calls.c")
	if err != nil {
		return err
	}
	latency := func(n int) trial {
		argv := slices.Concat(onDevice, []string{
			"latency", "--json", "--buffer-kb", "262144", program, "plain", "--", program, "plain", strconv.Itoa(n),
		})
		return trial{"probesh", argv, `"timed": *(\d+)`}
	}
	one := b.compare("remote: one call", "1", latency(1))[0]
	all := b.compare("remote: 2 million calls with returns", strconv.Itoa(calls), latency(calls))[0]
	log, err := os.ReadFile("log")
	if err != nil {
		return err
	}
	const events = 2 * calls
	perEvent := float64(number(`link_bytes=(\d+)`, string(log))) / events
	fmt.Printf("  %.0f events a second crossed, none lost, in %.1f bytes each\n",
		events/(all.wall-one.wall).Seconds(), perEvent)
	return nil
}
