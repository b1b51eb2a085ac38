package builtins

import (
	"path/filepath"

	"probesh/internal/binary/symbols"
	"probesh/internal/ui/console"
	"probesh/internal/ui/interrupt"
	"probesh/internal/ui/render"
)

// NewLibrary returns a Library that warns on the console, shows a bar while it
// downloads a debug file, and gives the download up on Ctrl-C.
func NewLibrary(out *console.Console, interrupts *interrupt.Router) *symbols.Library {
	download := func(file string) symbols.Download {
		ctx, release := interrupts.Claim(interrupts.Context())
		label := "debug file of " + console.Escape(filepath.Base(file))
		out.Progressf("asking debuginfod for the %s", label)
		progress := &render.Progress{Console: out, Label: label}
		return symbols.Download{
			Context: ctx, Progress: progress.Show,
			End: func() { out.EndProgress(); release() },
		}
	}
	return symbols.NewLibrary(symbols.Options{Warn: out.Warnf, Download: download})
}
