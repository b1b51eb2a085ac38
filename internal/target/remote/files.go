package remote

import (
	"context"
	"slices"
	"strings"
	"time"

	"probesh/internal/binary/elffile"
	"probesh/internal/binary/filesearch"
	"probesh/internal/binary/jit"
	"probesh/internal/binary/machine"
	"probesh/internal/target/link"
	"probesh/internal/ui/console"
)

// completionPatience bounds the answer to a Tab, during which the keyboard is dead.
const completionPatience = 3 * time.Second

// maxPath is far more than the kernel takes, which leaves it to say so.
const maxPath = 64 << 10

// files is the device's files, as a machine.Files.
type files struct{ *Device }

// Arch has no way to fail. If the login does, so does every use of a file.
func (f files) Arch() elffile.Arch {
	c, err := f.connect()
	if err != nil {
		return elffile.HostArch
	}
	return c.ssh.Greeting.Arch
}

func (f files) Find(name string) (machine.Match, error) {
	// The first question waits for the login, which is no part of a round trip.
	if err := f.Connect(); err != nil {
		return machine.Match{}, err
	}
	return f.found.get(f.Device, name, func() (machine.Match, error) {
		match, err := call(f.life, f.Device, link.Find, name)
		if isMalformed(match.File) || len(match.FoundAt) > maxPath {
			return machine.Match{}, link.ErrGarbled
		}
		return match, err
	})
}

func (f files) FindIn(pid int32, name string) (machine.Match, error) {
	match, err := call(f.life, f.Device, link.FindIn, link.FindInRequest{PID: pid, Name: name})
	if isMalformed(match.File) || len(match.FoundAt) > maxPath {
		return machine.Match{}, link.ErrGarbled
	}
	return match, err
}

func (f files) Existing(paths ...string) ([]machine.File, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	return f.existing.get(f.Device, strings.Join(paths, "\x00"), func() ([]machine.File, error) {
		found, err := call(f.life, f.Device, link.Existing, paths)
		if len(found) > len(paths) || slices.ContainsFunc(found, isMalformed) {
			return nil, link.ErrGarbled
		}
		return found, err
	})
}

// isMalformed reports whether a file from the device is one that no agent would send.
func isMalformed(file machine.File) bool { return len(file.Path) > maxPath || file.CopiesIn != "" }

func (f files) Needed(needs filesearch.Needs) ([]string, error) {
	found, err := call(f.life, f.Device, link.Needed, needs)
	return found[:min(len(found), len(needs.Needed))], err
}

func (f files) VDSO() ([]byte, error) {
	image, err := call(f.life, f.Device, link.VDSO, link.None(false))
	return image[:min(len(image), machine.MaxVDSO)], err
}

func (f files) GeneratedNames(r machine.NamesRequest) (jit.Batch, error) {
	batch, err := call(f.life, f.Device, link.GeneratedNames, r)
	isLong := func(function jit.Function) bool { return len(function.Name) > jit.MaxName }
	if len(batch.Functions) > jit.MaxFunctions || slices.ContainsFunc(batch.Functions, isLong) {
		return jit.Batch{}, link.ErrGarbled
	}
	return batch, err
}

func (f files) CompleteName(prefix string) []string { return f.complete(link.CompleteName, prefix) }
func (f files) CompletePath(prefix string) []string { return f.complete(link.CompletePath, prefix) }

func (f files) complete(method link.Method[string, []string], prefix string) []string {
	ctx, cancel := context.WithTimeout(f.life, completionPatience)
	defer cancel()
	words, _ := call(ctx, f.Device, method, prefix) // Tab is no place for errors
	// The words are typed into the line as they are.
	return slices.DeleteFunc(words, func(word string) bool { return console.Escape(word) != word })
}
