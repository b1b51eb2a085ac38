package remote

import (
	"context"
	"slices"
	"time"

	"probesh/internal/binary/elffile"
	"probesh/internal/binary/filesearch"
	"probesh/internal/binary/machine"
	"probesh/internal/target/link"
	"probesh/internal/ui/console"
)

// completionPatience bounds the answer to a Tab, during which the keyboard is dead.
const completionPatience = 3 * time.Second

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
	return call(f.life, f.Device, link.Find, name)
}

func (f files) Existing(paths ...string) ([]machine.File, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	found, err := call(f.life, f.Device, link.Existing, paths)
	return found[:min(len(found), len(paths))], err
}

func (f files) Needed(needs filesearch.Needs) ([]string, error) {
	found, err := call(f.life, f.Device, link.Needed, needs)
	return found[:min(len(found), len(needs.Needed))], err
}

func (f files) PerfMap(pid int32, offset int64) ([]byte, error) {
	text, err := call(f.life, f.Device, link.PerfMap, link.PerfMapRequest{PID: pid, Offset: offset})
	return text[:min(len(text), machine.MaxPerfMapRead)], err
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
