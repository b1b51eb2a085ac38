package keeper

import (
	"errors"
	"fmt"
	"sync"

	"probesh/internal/tracefs"
	"probesh/internal/wire"
)

// sizer sets the size of a session's buffers. They begin at the kernel's
// default, which costs no time, and grow once if the session proves busy.
type sizer struct {
	mu        sync.Mutex
	instances []*tracefs.Instance
	cpus      int
	sizeKB    int // 0 while it is the default
	settled   bool
}

const (
	grownKB      = 16 << 10  // for each CPU
	grownTotalKB = 128 << 10 // for all of them
	defaultKB    = 1408
)

func (z *sizer) manage(instance *tracefs.Instance, cpus int) error {
	z.mu.Lock()
	defer z.mu.Unlock()
	z.instances, z.cpus = append(z.instances, instance), cpus
	if z.sizeKB == 0 {
		return nil
	}
	return instance.SetBufferKB(z.sizeKB)
}

// grow enlarges the buffers, unless their size has been chosen. If memory is
// short they stay as they are, and any loss is counted as usual.
func (z *sizer) grow() {
	z.mu.Lock()
	defer z.mu.Unlock()
	if !z.settled {
		_ = z.resize(max(defaultKB, min(grownKB, grownTotalKB/z.cpus)))
	}
}

func (z *sizer) fixSize(kb int) error {
	if err := wire.CheckBufferKB(kb); err != nil {
		return err
	}
	z.mu.Lock()
	defer z.mu.Unlock()
	if err := z.resize(kb); err != nil {
		return fmt.Errorf("cannot make the trace buffer %d KiB for each of %d CPUs: %w; ask for less", kb, z.cpus, err)
	}
	return nil
}

func (z *sizer) resize(kb int) error {
	var errs []error
	for _, instance := range z.instances {
		errs = append(errs, instance.SetBufferKB(kb))
	}
	err := errors.Join(errs...)
	if z.settled = true; err == nil {
		z.sizeKB = kb
	}
	return err
}

// settle waits for any growth to end, and forbids more.
func (z *sizer) settle() {
	z.mu.Lock()
	defer z.mu.Unlock()
	z.settled = true
}
