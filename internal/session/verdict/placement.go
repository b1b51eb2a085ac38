package verdict

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"probesh/internal/engine/census"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
)

// findings are the first processes seen to stand in each way to a probe.
type findings struct {
	inPlace *census.Image
	// unpatched maps the armed file without the breakpoint.
	unpatched    *census.Image
	whyUnpatched string
	// unproven maps it, but nothing shows whether with the breakpoint.
	unproven *census.Image
	doubt    string
	// replaced maps another file at the armed path, and namesake one elsewhere.
	replaced, namesake otherFile
}

type otherFile struct {
	image *census.Image
	path  string
	older bool // than the armed one
}

// use is what one process maps of a file, or of those that resemble it.
type use struct {
	image    *census.Image
	mappings []census.Mapping
}

type useKey struct {
	file       wire.FileID
	everywhere bool
}

// audience lists the processes whose hits the probe would have recorded.
func (j *Judge) audience(p *Evidence) (images []*census.Image) {
	for i := range j.Census.Images {
		image := &j.Census.Images[i]
		if (image.Traced() || p.Everywhere) && !slices.Contains(j.Own, image.PID) {
			images = append(images, image)
		}
	}
	return images
}

// usesOf is remembered, since a thousand silent probes usually share a file.
func (j *Judge) usesOf(p *Evidence) []use {
	key := useKey{p.File.ID(), p.Everywhere}
	uses, ok := j.uses[key]
	if ok {
		return uses
	}
	for _, image := range j.audience(p) {
		u := use{image: image}
		for _, m := range image.Mappings {
			if m.File == p.File.Mapped && j.compare(&m, p.File) == lookAlike {
				m.File = procfs.FileID{}
			}
			if m.File == p.File.Mapped || m.Executable && stem(m.Path) == stem(p.File.Path) {
				u.mappings = append(u.mappings, m)
			}
		}
		if len(u.mappings) > 0 {
			uses = append(uses, u)
		}
	}
	if j.uses == nil {
		j.uses = map[useKey][]use{}
	}
	j.uses[key] = uses
	return uses
}

// likeness is how a mapping with the armed file's numbers stands to that file.
type likeness uint8

const (
	identical likeness = iota
	lookAlike
	undecided
)

type pathKey struct {
	file wire.FileID
	path string
}

// compare goes by the path where the numbers may be another file's too.
func (j *Judge) compare(m *census.Mapping, file *recorder.File) likeness {
	if !file.SharesNumbers || m.Path == file.Path {
		return identical
	}
	key := pathKey{file.ID(), m.Path}
	if found, ok := j.paths[key]; ok {
		return found
	}
	found := undecided
	if same, known := j.Machine.Compare(m.Path, file); same {
		found = identical
	} else if known {
		found = lookAlike
	}
	if j.paths == nil {
		j.paths = map[pathKey]likeness{}
	}
	j.paths[key] = found
	return found
}

// stem is a file's name without a library's version: libz for libz.so.1.2.
func stem(path string) string {
	name, _, _ := strings.Cut(filepath.Base(path)+".", ".so.")
	return name
}

func (j *Judge) examine(p *Evidence) (found findings) {
	for _, u := range j.usesOf(p) {
		if u.image.Ended != 0 && u.image.Ended < p.ArmedAt {
			continue
		}
		for i := range u.mappings {
			if m := &u.mappings[i]; m.File != p.File.Mapped {
				found.noteOther(p, u.image, m)
			} else if m.Executable && covers(m, p.Offsets) && (p.DisarmedAt == 0 || m.Time < p.DisarmedAt) {
				j.examineMapping(p, u, m, &found)
			}
			if found.inPlace != nil {
				return found
			}
		}
	}
	return found
}

func covers(m *census.Mapping, offsets []uint64) bool {
	return slices.ContainsFunc(offsets, func(offset uint64) bool {
		_, inside := m.AddressOf(offset)
		return inside
	})
}

func (f *findings) noteOther(p *Evidence, image *census.Image, m *census.Mapping) {
	other := otherFile{image, m.Path, m.Deleted || m.Time < p.ArmedAt}
	upgraded := m.Deleted && filepath.Dir(m.Path) == filepath.Dir(p.File.Path)
	// Unless the file may have changed since or before, the same path in
	// another mount namespace is simply another file.
	changed := p.File.Change != wire.Unchanged || m.Time != 0 && m.Time < p.ArmedAt || p.File.Overlay && m.Time == 0
	switch samePath := m.Path == p.File.Path; {
	case upgraded || samePath && changed:
		f.replaced = cmp.Or(f.replaced, other)
	case samePath:
		other.path += fmt.Sprintf(" of another mount namespace, which is /proc/%d/root%s here", image.PID, m.Path)
		fallthrough
	default:
		f.namesake = cmp.Or(f.namesake, other)
	}
}

// examineMapping judges an executable mapping of what has the armed file's
// numbers. The process's memory decides, if it could be read. Otherwise the
// kernel's rule does: the keeper's own mapping has shown that the instruction
// can be probed, and every later private, read-only mapping is then patched.
func (j *Judge) examineMapping(p *Evidence, u use, m *census.Mapping, found *findings) {
	present, missing := j.seenInMemory(p, u.image)
	copiedUp := p.File.Change == wire.Replaced && m.Path == p.File.Path && !m.Deleted && p.File.Overlay
	switch why := whyUnpatched(u, m); {
	case present:
		found.inPlace = u.image
	case j.compare(m, p.File) == undecided:
		found.unproven, found.doubt = u.image, "perhaps only "+m.Path+", which btrfs gives the same numbers"
	case p.File.SharesNumbers && !u.image.Launched && !j.Fired[p.File]:
		// Under another root, even the path may lead to another file.
		found.unproven, found.doubt = u.image, "perhaps only a snapshot of it, which btrfs gives the same numbers"
	case why != "":
		found.unpatched, found.whyUnpatched = u.image, why
	case copiedUp && (missing || m.Time > p.File.ChangedAt):
		found.replaced = otherFile{image: u.image, path: m.Path}
	case missing && p.File.Overlay: // it maps the lower file, and the upper one is armed
		found.replaced = otherFile{image: u.image, path: m.Path, older: true}
	case missing:
		found.unpatched = u.image
		found.whyUnpatched = "its memory holds the original instruction; restart it, with launch() after arming"
	case copiedUp:
		found.unproven, found.doubt = u.image, "overlayfs copied that file up at about the same time"
	case m.Time < p.ArmedAt:
		found.unproven, found.doubt = u.image, "did so before the probe was armed"
	default:
		found.inPlace = u.image
	}
}

func (j *Judge) seenInMemory(p *Evidence, image *census.Image) (present, missing bool) {
	placement, ok := j.Machine.Placement(image.PID, p.File.ID())
	if !ok {
		return false, false
	}
	for _, offset := range p.Offsets {
		_, isPresent := slices.BinarySearch(placement.Present, offset)
		_, isMissing := slices.BinarySearch(placement.Missing, offset)
		present, missing = present || isPresent, missing || isMissing && !isPresent
	}
	// Memory that was read after the probe's removal says nothing of it.
	return present && !missing, missing && p.DisarmedAt == 0
}

// whyUnpatched gives the kernel's reason to leave a mapping alone, if it has one.
// What counts is how the memory was first mapped, not what mprotect made of it.
func whyUnpatched(u use, m *census.Mapping) string {
	const remedy = "; the program must map its code private and read-only, as the loader does"
	for _, first := range u.mappings {
		if first.File != m.File || first.Start-first.Offset != m.Start-m.Offset || first.Start > m.Start ||
			first.End < m.End {
			continue
		}
		switch {
		case first.Shared:
			return "it leaves shared and huge-page mappings alone" + remedy
		case first.Writable:
			return "it leaves writable mappings alone" + remedy
		}
		break
	}
	return ""
}
