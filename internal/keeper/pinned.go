package keeper

import (
	"fmt"

	"probesh/internal/keeper/wire"
)

// pinned holds the files of a session.
type pinned map[wire.FileID]*file

// open pins all of some files, or none.
func (p pinned) open(wanted []wire.File) ([]wire.Opened, error) {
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

func (p pinned) openOne(want wire.File) (*file, error) {
	if _, taken := p[want.ID]; taken {
		return nil, fmt.Errorf("file %d is already open", want.ID)
	}
	f, err := openFile(want)
	if err == nil {
		p[f.ID] = f
	}
	return f, err
}

// adopt pins the files of a session that another keeper left.
func (p pinned) adopt(files []wire.AdoptedFile) {
	for _, adopted := range files {
		f, err := openFile(adopted.File)
		if err != nil { // its probes live on in the processes that still map it
			f = &file{File: adopted.File}
		}
		f.mapped = adopted.Mapped
		p[f.ID] = f
	}
}

// noteSites remembers, file by file, the code that is about to get breakpoints.
func (p pinned) noteSites(offsets map[wire.FileID][]uint64) {
	for id, inFile := range offsets {
		p[id].noteSites(inFile)
	}
}

// release notes that the shell has no more use for some files.
func (p pinned) release(ids []wire.FileID) {
	for _, id := range ids {
		if f := p[id]; f != nil {
			f.released = true
		}
	}
}

// closeReleased closes the released files that have no breakpoints left.
func (p pinned) closeReleased(armed map[wire.FileID][]uint64) {
	for id, f := range p {
		if f.released && len(armed[id]) == 0 {
			p.remove(id)
		}
	}
}

func (p pinned) remove(id wire.FileID) {
	p[id].close()
	delete(p, id)
}
