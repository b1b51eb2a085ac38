// Package pinned holds the probed files open, so that a probe lands in the file that the shell
// read, and finds out what has become of them.
package pinned

import (
	"fmt"
	"sync"

	"probesh/internal/keeper/wire"
)

// Files holds the files of a session.
type Files map[wire.FileID]*file

// Breakpoints has the offsets at which each file is probed.
type Breakpoints map[wire.FileID][]uint64

// Add notes one.
func (b Breakpoints) Add(id wire.FileID, offset uint64) { b[id] = append(b[id], offset) }

// CheckSite says why a breakpoint cannot be in a file.
func (p Files) CheckSite(id wire.FileID, offset, semaphore uint64) error {
	f := p[id]
	if f == nil {
		return fmt.Errorf("file %d is not open", id)
	}
	if last := max(offset, semaphore); last >= uint64(f.Size) {
		return fmt.Errorf("offset %#x is beyond the end of %s", last, f.Path)
	}
	return nil
}

// KernelPath leads to the very inode that was checked, and has no white space or '#' to
// upset the kernel's parser. The file must have passed CheckSite.
func (p Files) KernelPath(id wire.FileID) (string, error) {
	f := p[id]
	if f.handle == nil {
		return "", fmt.Errorf("%s has changed since it was armed; disarm() all of its probes, and arm them again", f.Path)
	}
	return fmt.Sprintf("/proc/self/fd/%d", f.handle.Fd()), nil
}

// Open pins all of some files, or none.
func (p Files) Open(wanted []wire.File) ([]wire.Opened, error) {
	opened := make([]wire.Opened, len(wanted))
	for i, want := range wanted {
		f, err := p.openOne(want)
		if err != nil {
			for _, earlier := range wanted[:i] {
				p.remove(earlier.ID)
			}
			return nil, err
		}
		opened[i] = f.describe()
	}
	return opened, nil
}

func (p Files) openOne(want wire.File) (*file, error) {
	if _, taken := p[want.ID]; taken {
		return nil, fmt.Errorf("file %d is already open", want.ID)
	}
	f, err := openFile(want)
	if err == nil {
		p[f.ID] = f
	}
	return f, err
}

// Adopt pins the files of a session that another keeper left.
func (p Files) Adopt(files []wire.AdoptedFile) {
	for _, adopted := range files {
		f, err := openFile(adopted.File)
		if err != nil { // its probes live on in the processes that still map it
			f = &file{File: adopted.File}
		}
		f.mapped = adopted.Mapped
		p[f.ID] = f
	}
}

// NoteSites remembers, file by file, the code that is about to get breakpoints.
func (p Files) NoteSites(offsets Breakpoints) {
	for id, inFile := range offsets {
		p[id].noteCode(inFile)
	}
}

// Release notes that the shell has no more use for some files.
func (p Files) Release(ids []wire.FileID) {
	for _, id := range ids {
		if f := p[id]; f != nil {
			f.released = true
		}
	}
}

// CloseReleased closes the released files that have no breakpoints left.
func (p Files) CloseReleased(armed func() Breakpoints) {
	armed = sync.OnceValue(armed)
	for id, f := range p {
		if f.released && len(armed()[id]) == 0 {
			p.remove(id)
		}
	}
}

// Close closes them all.
func (p Files) Close() {
	for id := range p {
		p.remove(id)
	}
}

func (p Files) remove(id wire.FileID) {
	p[id].close()
	delete(p, id)
}
