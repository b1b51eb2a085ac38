package bpf

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"

	"probesh/internal/keeper/bpf/recipe"
)

const wordSize = recipe.WordSize

// owner holds what must be closed together. It keeps the first error in making any
// of it, so that a series can be made and then checked once.
type owner struct {
	held []io.Closer
	err  error
}

func (o *owner) newMap(spec ebpf.MapSpec) *ebpf.Map {
	if o.err != nil {
		return nil
	}
	spec.Name = "probesh_" + spec.Name
	m, err := ebpf.NewMap(&spec)
	if err != nil {
		o.err = fmt.Errorf("cannot make the BPF map %s: %w", spec.Name, err)
		return nil
	}
	o.held = append(o.held, m)
	return m
}

// newHash makes a map that takes memory only as it fills.
func (o *owner) newHash(name string, keySize, entries uint32) *ebpf.Map {
	return o.newMap(ebpf.MapSpec{
		Name: name, Type: ebpf.Hash, KeySize: keySize, ValueSize: wordSize, MaxEntries: entries,
		Flags: unix.BPF_F_NO_PREALLOC,
	})
}

func (o *owner) newProgram(spec ebpf.ProgramSpec) *ebpf.Program {
	if o.err != nil {
		return nil
	}
	// The kernel lends the helpers that read memory only to programs that say this.
	spec.Name, spec.License = "probesh_"+spec.Name, "Dual MIT/GPL"
	program, err := ebpf.NewProgram(&spec)
	if err != nil {
		o.err = fmt.Errorf("the kernel refused a BPF program: %w", err)
		return nil
	}
	o.held = append(o.held, program)
	return program
}

func (o *owner) mmap(m *ebpf.Map, offset, size, protection int) []byte {
	if o.err != nil {
		return nil
	}
	data, err := unix.Mmap(m.FD(), int64(offset), size, protection, unix.MAP_SHARED)
	if err != nil {
		o.err = fmt.Errorf("cannot map a BPF map: %w", err)
		return nil
	}
	o.held = append(o.held, mapping(data))
	return data
}

type mapping []byte

func (m mapping) Close() error { return unix.Munmap(m) }

func (o *owner) close() error {
	var errs []error
	for _, held := range o.held {
		errs = append(errs, held.Close())
	}
	o.held = nil
	return errors.Join(errs...)
}

// shared is memory that both the keeper and its programs use.
type shared struct {
	array *ebpf.Map
	data  []byte
}

func (o *owner) newShared(name string, size int) shared {
	array := o.newMap(ebpf.MapSpec{
		Name: name, Type: ebpf.Array, KeySize: 4, ValueSize: uint32(size), MaxEntries: 1, Flags: unix.BPF_F_MMAPABLE,
	})
	return shared{array, o.mmap(array, 0, size, unix.PROT_READ|unix.PROT_WRITE)}
}

func (s shared) word(offset int) *atomic.Uint64 { return wordAt(s.data, offset) }

func wordAt(data []byte, offset int) *atomic.Uint64 {
	return (*atomic.Uint64)(unsafe.Pointer(&data[offset]))
}

// pointTo puts the address of shared memory into a register.
func (c *code) pointTo(to asm.Register, s shared) { c.emit(asm.LoadMapValue(to, s.array.FD(), 0)) }
