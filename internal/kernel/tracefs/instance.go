package tracefs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Instance is a trace buffer with its own settings and its own enabled events.
type Instance struct {
	fs   *FS
	name string
}

// Instance names an instance, which need not exist yet.
func (f *FS) Instance(name string) *Instance { return &Instance{fs: f, name: name} }

// Instances lists the names of all instances on the machine.
func (f *FS) Instances() ([]string, error) { return subdirectories(f.path("instances")) }

func (in *Instance) path(parts ...string) string {
	return in.fs.path(append([]string{"instances", in.name}, parts...)...)
}

// Exists says whether the instance has been created.
func (in *Instance) Exists() bool {
	_, err := os.Stat(in.path())
	return err == nil
}

// Create makes the instance, not yet recording, with buffers of the given size
// or, for 0, the kernel's. A new instance inherits the
// options of the global buffer, so those that matter are set here.
func (in *Instance) Create(bufferKB int) error {
	if err := os.Mkdir(in.path(), 0o700); err != nil {
		return fmt.Errorf("cannot make a trace buffer: %w", err)
	}
	if bufferKB != 0 { // with recording off, this would sleep for a grace period
		if err := in.SetBufferKB(bufferKB); err != nil {
			return err
		}
	}
	for _, setting := range [][2]string{
		{"tracing_on", "0"},
		{"options/event-fork", "1"},
		{"options/overwrite", "1"}, // only overwriting marks the place of a loss
		{"buffer_percent", "10"},   // how full a buffer is when poll wakes
		// The default clock is not comparable between CPUs, nor with any that a
		// program can read.
		{"trace_clock", "mono"},
	} {
		if err := write(in.path(setting[0]), setting[1]); err != nil {
			return fmt.Errorf("cannot set up the trace buffer (probesh needs Linux 5.4 or later): %w", err)
		}
	}
	for _, option := range []string{"stacktrace", "userstacktrace"} {
		if err := write(in.path("options", option), "0"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Remove deletes the instance, which disables its events. Somebody who has one
// of its files open, such as a passing `cat`, is given a moment to finish.
func (in *Instance) Remove() error {
	const patience, pause = 50, 20 * time.Millisecond
	for attempt := 0; ; attempt++ {
		err := unix.Rmdir(in.path())
		switch {
		case err == nil, errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENODEV):
			return nil
		case !errors.Is(err, unix.EBUSY) || attempt == patience:
			return &fs.PathError{Op: "remove", Path: in.path(), Err: err}
		}
		time.Sleep(pause)
	}
}

// Lock claims the instance until the returned file is closed or its process
// dies. It fails with unix.EWOULDBLOCK if another process has the claim.
func (in *Instance) Lock() (*os.File, error) { return lock(in.path(), unix.LOCK_NB) }

// LockInstances waits for a lock that stands for all instances, and holds it until the
// returned file is closed.
func (f *FS) LockInstances() (*os.File, error) { return lock(f.path("instances"), 0) }

func lock(path string, flags int) (*os.File, error) {
	dir, err := open(path, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|flags); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

// SetRecording starts or stops recording. It takes no time to speak of.
func (in *Instance) SetRecording(on bool) error { return write(in.path("tracing_on"), bit(on)) }

// SetBufferKB sets the size of each CPU's buffer. Some kernels drop, and do not
// count, the events that come meanwhile.
func (in *Instance) SetBufferKB(size int) error {
	if err := write(in.path("buffer_size_kb"), strconv.Itoa(size)); err != nil {
		return fmt.Errorf("cannot make the trace buffer %d KiB for each CPU: %w; ask for less", size, err)
	}
	return nil
}

// noThread is beyond every pid, and stays in the list when all threads have
// exited. An event that is defined while the list is empty is never filtered.
const noThread = 1 << 22

// Follow adds threads to those whose events are recorded. What they start
// later is added by the kernel. Until the first call, all threads are recorded.
func (in *Instance) Follow(tids []int32) error {
	var text strings.Builder
	for _, tid := range tids {
		fmt.Fprintf(&text, "%d ", tid)
	}
	err := write(in.path("set_event_pid"), text.String()+strconv.Itoa(noThread))
	if errors.Is(err, unix.EINVAL) { // before Linux 5.16, which also has no need of it
		err = write(in.path("set_event_pid"), text.String())
	}
	return err
}

// Followed lists the threads whose events are recorded.
func (in *Instance) Followed() ([]int32, error) {
	text, err := read(in.path("set_event_pid"))
	var tids []int32
	for word := range strings.FieldsSeq(text) {
		if tid, err := strconv.ParseInt(word, 10, 32); err == nil && tid != noThread {
			tids = append(tids, int32(tid))
		}
	}
	return tids, err
}

func (in *Instance) eventFile(event Event, name string) string {
	return in.path("events", event.Group, event.Name, name)
}

// SetEnabled enables or disables an event in this instance. Disabling a uprobe
// event sleeps for some 40 ms, however many sites it has.
func (in *Instance) SetEnabled(event Event, on bool) error {
	return write(in.eventFile(event, "enable"), bit(on))
}

// DisableAll disables every event of this instance.
func (in *Instance) DisableAll() error { return write(in.path("events", "enable"), "0") }

// SetFilter makes the kernel drop the event's records that fail a condition.
// An empty condition removes the filter. A bad one gives a *RefusalError.
func (in *Instance) SetFilter(event Event, condition string) error {
	if condition == "" {
		condition = "0"
	}
	if err := write(in.eventFile(event, "filter"), condition); err != nil {
		return explain(in.path("error_log"), "", err)
	}
	return nil
}

// A trigger with a condition is tested after the pid filter, but before the
// event's own. With a count of one it is a latch that costs a single record.
const (
	latch    = "stacktrace:1 if common_pid >= 0"
	latchOff = "!stacktrace"
	latched  = "stacktrace:count=0"
)

// SetLatch starts or stops watching for a followed thread to reach the event,
// even if the event's filter then drops the record. Before Linux 5.17 the
// latch's one record would land in the global buffer, which is not ours.
func (in *Instance) SetLatch(event Event, on bool) error {
	if on {
		return write(in.eventFile(event, "trigger"), latch)
	}
	return write(in.eventFile(event, "trigger"), latchOff)
}

// Latched says whether a followed thread reached the event since SetLatch.
func (in *Instance) Latched(event Event) (bool, error) {
	text, err := read(in.eventFile(event, "trigger"))
	return strings.Contains(text, latched), err
}

func bit(on bool) string {
	if on {
		return "1"
	}
	return "0"
}
