package bpf

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// links has a set's links by the process that they are for.
type links map[int32][]link.Link

// anyProcess stands for a link that puts its breakpoints into every process.
const anyProcess = 0

func (l links) all() (all []link.Link) {
	for _, some := range l {
		all = append(all, some...)
	}
	return all
}

// closeLinks closes links side by side. Each waits in the kernel for running programs
// to end, for up to a tenth of a second, and those that wait together share that time.
func closeLinks(all []link.Link) error {
	const atOnce = 256
	errs := make([]error, len(all))
	var group sync.WaitGroup
	for first := range min(len(all), atOnce) {
		group.Go(func() {
			for i := first; i < len(all); i += atOnce {
				errs[i] = all[i].Close()
			}
		})
	}
	group.Wait()
	return errors.Join(errs...)
}

// bundle is sites, by their indexes, that can share a link.
type bundle struct {
	bundleKey
	sites []int
}

type bundleKey struct {
	program      *ebpf.Program
	kernelReturn bool
	file         int
	// layer counts how often the sites at one instruction have changed programs.
	layer int
}

// bundles returns the links to make, in order. Of the sites at one instruction, the
// kernel runs the one that it was given last first.
func (s *set) bundles(sites []int) []*bundle {
	type instruction struct {
		file         int
		offset       uint64
		kernelReturn bool
	}
	var ordered []*bundle
	byKey, previous := map[bundleKey]*bundle{}, make(map[instruction]bundleKey, len(sites))
	for _, index := range slices.Backward(sites) {
		site := &s.Sites[index]
		key := bundleKey{s.placeOf[site.Recipe].program, s.Recipes[site.Recipe].KernelReturn, site.File, 0}
		at := instruction{site.File, site.Offset, key.kernelReturn}
		if before, shared := previous[at]; shared {
			key.layer = before.layer
			if before.program != key.program {
				key.layer++
			}
		}
		previous[at] = key
		if byKey[key] == nil {
			byKey[key] = &bundle{bundleKey: key}
			ordered = append(ordered, byKey[key])
		}
		byKey[key].sites = append(byKey[key].sites, index)
	}
	slices.SortStableFunc(ordered, func(a, b *bundle) int { return a.layer - b.layer })
	return ordered
}

// attach links sites in some processes. It passes over one that has ended.
func (s *set) attach(sites []int, pids []int32) (links, error) {
	made := links{}
	for _, b := range s.bundles(sites) {
		for _, pid := range pids {
			l, err := s.link(b.bundleKey, b.sites, pid)
			switch {
			case err == nil:
				made[pid] = append(made[pid], l)
			case pid == anyProcess || !errors.Is(err, fs.ErrNotExist):
				return nil, errors.Join(err, closeLinks(made.all()))
			}
		}
	}
	return made, nil
}

func (s *set) link(key bundleKey, sites []int, pid int32) (link.Link, error) {
	file, err := link.OpenExecutable(s.paths[key.file])
	if err != nil {
		return nil, err
	}
	options := &link.UprobeMultiOptions{PID: uint32(pid)}
	for _, index := range sites {
		site := &s.Sites[index]
		options.Addresses = append(options.Addresses, site.Offset)
		options.RefCtrOffsets = append(options.RefCtrOffsets, site.Semaphore)
		options.Cookies = append(options.Cookies, s.cookieOf(index))
	}
	if key.kernelReturn {
		return file.UretprobeMulti(nil, key.program, options)
	}
	return file.UprobeMulti(nil, key.program, options)
}

func (s *set) cookieOf(index int) uint64 {
	site := &s.Sites[index]
	return uint64(s.FirstSite+index)<<siteShift | s.generation<<generationShift |
		uint64(s.placeOf[site.Recipe].branch)<<branchShift | uint64(site.Probe)
}

// isInstructionError says whether the kernel would not place a breakpoint.
func isInstructionError(err error) bool {
	const notSupported = unix.Errno(524) // the kernel's internal ENOTSUPP, which leaks to us
	return slices.ContainsFunc([]error{notSupported, unix.EINVAL, unix.ENOEXEC, unix.EOPNOTSUPP},
		func(known error) bool { return errors.Is(err, known) })
}

// refusedProbes finds the probes with an instruction that the kernel cannot probe, by
// linking ever smaller parts of the sites in the keeper's own mappings.
func (s *set) refusedProbes() []int {
	var mu sync.Mutex
	var probes []int
	var group sync.WaitGroup
	var try func(key bundleKey, sites []int)
	try = func(key bundleKey, sites []int) {
		const parts = 8 // which wait for the kernel together
		l, err := s.link(key, sites, int32(os.Getpid()))
		switch {
		case err == nil:
			_ = l.Close()
		case !isInstructionError(err):
		case len(sites) == 1:
			mu.Lock()
			defer mu.Unlock()
			probes = append(probes, s.Sites[sites[0]].Probe)
		default:
			for part := range slices.Chunk(sites, (len(sites)+parts-1)/parts) {
				group.Go(func() { try(key, part) })
			}
		}
	}
	for _, b := range s.bundles(s.armedSites()) {
		group.Go(func() { try(b.bundleKey, b.sites) })
	}
	group.Wait()
	slices.Sort(probes)
	return slices.Compact(probes)
}
