package symbols

import (
	"encoding/binary"
	"fmt"
	"path"
	"slices"
	"strings"

	"probesh/internal/base/suggest"
	"probesh/internal/binary/elffile"
)

// marker is one note that sys/sdt.h wrote.
type marker struct {
	provider, name, args  string
	addr, base, semaphore uint64
}

func (m marker) fullName() string { return m.provider + ":" + m.name }

// USDT returns the Symbol for a static marker, "provider:name", with an entry
// for each place that fires it. The provider may be left out if only one has the name.
func (l *Library) USDT(file, name string) (*Symbol, error) {
	b, err := l.Open(file, "")
	if err != nil {
		return nil, err
	}
	return b.marker(name)
}

// Markers returns, sorted by name, the file's static markers whose names match a glob,
// with or without their providers.
func (l *Library) Markers(file, pattern string) ([]*Symbol, error) {
	b, err := l.Open(file, "")
	if err != nil {
		return nil, err
	}
	if _, err := path.Match(pattern, ""); err != nil {
		return nil, fmt.Errorf("the pattern %q has a [ that is not closed, or ends in a backslash", pattern)
	}
	all, err := b.Markers()
	var found []*Symbol
	for _, full := range all {
		_, name, _ := strings.Cut(full, ":")
		matchesFull, _ := path.Match(pattern, full)
		matchesName, _ := path.Match(pattern, name)
		if !matchesFull && !matchesName {
			continue
		}
		marker, err := b.marker(full)
		if err != nil {
			return nil, err
		}
		found = append(found, marker)
	}
	return found, err
}

func (b *Binary) marker(name string) (_ *Symbol, err error) {
	defer b.File.Guard(&err)()
	all, err := readMarkers(b.File)
	if err != nil {
		return nil, err
	}
	// DTrace spells a double underscore as a dash.
	wanted := strings.ReplaceAll(name, "-", "__")
	found := slices.DeleteFunc(slices.Clone(all), func(m marker) bool {
		return m.fullName() != name && m.fullName() != wanted && m.name != wanted
	})
	c := b.known.Load()
	if choices := markerNames(found); len(choices) > 1 {
		return nil, c.ambiguous(name, choices)
	} else if len(choices) == 0 {
		return nil, noMarker(b.File, name, markerNames(all))
	}
	var entries []Entry
	for _, m := range found {
		entry := c.entry(Entry{Address: m.addr, MarkerArgs: m.args})
		if m.semaphore != 0 {
			var inFile bool
			if entry.Semaphore, inFile = b.File.OffsetOf(m.semaphore); !inFile {
				return nil, fmt.Errorf("the semaphore of %s is not in the contents of %s, so the kernel cannot set it; "+
					"define it in the section .probes", name, b.File.Path)
			}
		}
		entries = append(entries, entry)
	}
	return c.newSymbol(Marker, found[0].fullName(), entries), nil
}

// Markers returns, sorted, the names of the file's static markers.
func (b *Binary) Markers() ([]string, error) {
	all, err := readMarkers(b.File)
	return markerNames(all), err
}

func markerNames(markers []marker) []string {
	var all []string
	for _, m := range markers {
		all = append(all, m.fullName())
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func noMarker(f *elffile.File, name string, known []string) error {
	if len(known) == 0 {
		return fmt.Errorf("%s has no static markers; use a build that was made with sys/sdt.h, or resolve() a function",
			f.Path)
	}
	if near := suggest.Nearest(name, slices.Values(known), maxHints); len(near) > 0 {
		return fmt.Errorf("%s has no marker %s; the nearest names are:%s", f.Path, name, listed(near, maxHints))
	}
	return fmt.Errorf("%s has no marker %s; it has:%s", f.Path, name, listed(known, maxChoices))
}

func readMarkers(f *elffile.File) ([]marker, error) {
	const markerNote = 3
	section, ok := f.Section(".note.stapsdt")
	if !ok {
		return nil, nil
	}
	notes, err := section.Notes()
	if err != nil {
		return nil, err
	}
	var markers []marker
	seen := map[marker]bool{}
	for _, note := range notes {
		if note.Owner != "stapsdt" || note.Type != markerNote {
			continue
		}
		m, ok := parseMarker(note.Data)
		if !ok {
			return nil, f.Damaged("the note of a static marker is cut short")
		}
		// A tool that moves the sections leaves the notes as they were.
		if base, ok := f.Section(".stapsdt.base"); ok && m.base != 0 {
			if m.addr += base.Addr - m.base; m.semaphore != 0 {
				m.semaphore += base.Addr - m.base
			}
		}
		// Notes outlive the code that the linker discards or folds.
		if f.IsCode(m.addr) && !seen[m] {
			seen[m], markers = true, append(markers, m)
		}
	}
	return markers, nil
}

func parseMarker(data []byte) (m marker, ok bool) {
	const addresses = 24
	if len(data) < addresses {
		return m, false
	}
	texts := strings.Split(string(data[addresses:]), "\x00")
	if len(texts) < 3 {
		return m, false
	}
	le := binary.LittleEndian
	return marker{texts[0], texts[1], texts[2], le.Uint64(data), le.Uint64(data[8:]), le.Uint64(data[16:])}, true
}
