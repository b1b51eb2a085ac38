package session

import (
	"path/filepath"
	"slices"

	"probesh/internal/keeper/wire"
	"probesh/internal/session/verdict"
)

// file is a probed file that the keeper holds open.
type file struct {
	verdict.File
	Identity wire.File
}

func (s *Session) fileByID(id wire.FileID) *file {
	return s.files[slices.IndexFunc(s.files, func(f *file) bool { return f.ID == id })]
}

// openFiles has the keeper pin the file of each probe.
func (s *Session) openFiles(probes []*Probe) error {
	for _, p := range probes {
		if p.Symbol == nil {
			continue
		}
		elf := p.Symbol.Binary.File
		path, err := filepath.Abs(elf.Path)
		if err != nil {
			return err
		}
		want := wire.File{Path: path, Device: elf.ID.Dev, Inode: elf.ID.Inode, Size: elf.ID.Size, ModTime: elf.ID.ModTime}
		if p.file, err = s.openFile(want); err != nil {
			return err
		}
		p.Spec.File = p.file.ID
	}
	return nil
}

func (s *Session) openFile(want wire.File) (*file, error) {
	for _, f := range s.files {
		if want.ID = f.ID; f.Identity == want && f.Change == wire.Unchanged {
			return f, nil
		}
	}
	s.next.File++
	want.ID = s.next.File
	reply, err := s.keeper.Call(wire.Request{Open: &want})
	if err != nil {
		return nil, err
	}
	// Mappings name a file by its real path.
	path, err := filepath.EvalSymlinks(want.Path)
	if err != nil {
		path = want.Path
	}
	f := &file{File: verdict.File{ID: want.ID, Path: path, Mapped: reply.File}, Identity: want}
	s.files = append(s.files, f)
	return f, nil
}

// unusedFiles takes out the files that no probe or event refers to any more.
func (s *Session) unusedFiles() (unused []wire.FileID) {
	used := map[*file]bool{}
	for _, p := range s.probes {
		used[p.file] = true
	}
	for _, b := range s.batches {
		for _, p := range b.probes {
			used[p.file] = true
		}
	}
	s.files = slices.DeleteFunc(s.files, func(f *file) bool {
		if !used[f] {
			unused = append(unused, f.ID)
		}
		return !used[f]
	})
	return unused
}

// recheckFiles notes which probed files have changed on disk.
func (s *Session) recheckFiles() error {
	reply, err := s.keeper.Call(wire.Request{Recheck: &wire.None{}})
	for _, f := range s.files {
		if change := reply.Changes[f.ID]; change != wire.Unchanged && f.Change == wire.Unchanged {
			f.Change, f.ChangedAt = change, wire.Now()
		}
	}
	return err
}

// withdrawFromRewritten takes the breakpoints out of files that were overwritten
// in place. The kernel would put them at the old offsets of the new code, and
// crash the program. The probes stay listed, and their verdicts say why.
func (s *Session) withdrawFromRewritten() error {
	if err := s.recheckFiles(); err != nil {
		return err
	}
	var stale []*Probe
	for _, p := range s.probes {
		if p.batch != nil && p.file != nil && p.file.Change == wire.Rewritten {
			stale = append(stale, p)
		}
	}
	if len(stale) == 0 {
		return nil
	}
	s.Console.Warnf("%s was overwritten after it was armed, so its probes will not fire; disarm() them, then resolve() and arm() again", stale[0].file.Path)
	return s.uninstall(stale)
}
