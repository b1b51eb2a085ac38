package keeper

import (
	"os"
	"runtime"
	"time"

	"probesh/internal/keeper/bpf"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/clock"
	"probesh/internal/kernel/procfs"
)

// greeting describes this keeper and its machine. Finding that out changes nothing.
func greeting(version string) wire.Greeting {
	g := wire.Greeting{
		Protocol: wire.Protocol, Version: version, Arch: runtime.GOARCH, Kernel: procfs.KernelRelease(),
		CPUs: runtime.NumCPU(), PID: int32(os.Getpid()), Time: clock.Now(),
	}
	g.Epoch = epoch()
	g.Host, _ = os.Hostname() // without one, a trace just does not say
	g.Boot = procfs.BootID()
	if procfs.InInitialPIDNamespace() {
		g.Features = append(g.Features, wire.HostPIDs)
	}
	if err := bpf.Try(); err != nil {
		g.NoBPF = err.Error()
	}
	return g
}

func epoch() int64 { return time.Now().UnixNano() - clock.Now() }
