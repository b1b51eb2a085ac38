package builtins

import (
	"path/filepath"

	"probesh/internal/base/note"
	"probesh/internal/binary/machine"
	"probesh/internal/binary/symbols"
	"probesh/internal/ui/console"
	"probesh/internal/ui/interrupt"
	"probesh/internal/ui/render"
)

// NewLibrary returns a Library that warns on the console, shows a bar while it
// downloads a debug file or reads a package, and gives that up on Ctrl-C.
func NewLibrary(files machine.Files, out *console.Console, interrupts *interrupt.Router) *symbols.Library {
	follow := func(label string) symbols.Download {
		ctx, release := interrupts.Claim(interrupts.Context())
		progress := &render.Progress{Console: out, Label: label}
		return symbols.Download{
			Context: ctx, Progress: progress.Show,
			End: func() { out.EndProgress(); release() },
		}
	}
	download := func(file string) symbols.Download {
		label := "debug file of " + console.Escape(filepath.Base(file))
		out.Progressf("asking debuginfod for the %s", label)
		return follow(label)
	}
	unpack := func(path string) symbols.Download { return follow("reading " + console.Escape(filepath.Base(path))) }
	warn := func(format string, args ...any) { out.Warn(note.Lookup, format, args...) }
	return symbols.NewLibrary(symbols.Options{Files: files, Warn: warn, Download: download, Unpack: unpack})
}
