package sideband

import (
	"bytes"
	"errors"
	"math"

	"golang.org/x/sys/unix"
)

// Alarm wakes a poll when a CPU may have come online, which then has no source. It does
// with whichever of its two signs the kernel gives.
type Alarm struct {
	// uevents tells of a CPU that is switched on. A resume says nothing there, but it
	// sets the time of day, which cancels timer.
	uevents, timer int
}

// NewAlarm starts watching.
func NewAlarm() *Alarm {
	const kernelGroup = 1
	a := &Alarm{}
	a.uevents, _ = unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK,
		unix.NETLINK_KOBJECT_UEVENT)
	_ = unix.Bind(a.uevents, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: kernelGroup})
	a.timer, _ = unix.TimerfdCreate(unix.CLOCK_REALTIME, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	a.setTimer()
	return a
}

func (a *Alarm) setTimer() {
	never := unix.ItimerSpec{Value: unix.Timespec{Sec: math.MaxUint32}}
	_ = unix.TimerfdSettime(a.timer, unix.TFD_TIMER_ABSTIME|unix.TFD_TIMER_CANCEL_ON_SET, &never, nil)
}

// FDs are the descriptors to poll, which passes over one that is -1.
func (a *Alarm) FDs() []int { return []int{a.uevents, a.timer} }

// Silence takes what has woken the alarm, and says whether that may concern a CPU.
func (a *Alarm) Silence() (rang bool) {
	var message [256]byte
	if _, err := unix.Read(a.timer, message[:8]); errors.Is(err, unix.ECANCELED) {
		a.setTimer()
		rang = true
	}
	for {
		n, err := unix.Read(a.uevents, message[:])
		if err != nil {
			return rang || errors.Is(err, unix.ENOBUFS) // some were dropped
		}
		rang = rang || bytes.HasPrefix(message[:n], []byte("online@/devices/system/cpu/"))
	}
}

// Close stops watching.
func (a *Alarm) Close() {
	_ = unix.Close(a.uevents)
	_ = unix.Close(a.timer)
}
