package builtins

import (
	"path/filepath"
	"strings"
	"time"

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
		var shown time.Time
		return symbols.Download{
			Context: ctx,
			Progress: func(done, total int64) {
				if time.Since(shown) > 100*time.Millisecond {
					shown = time.Now()
					out.Progressf("%s  %s", progressBar(done, total), label)
				}
			},
			End: func() { out.EndProgress(); release() },
		}
	}
	return symbols.NewLibrary(symbols.Options{Warn: out.Warnf, Download: download})
}

func progressBar(done, total int64) string {
	const width = 20
	if total < done || total == 0 {
		return render.Bytes(done)
	}
	filled := int(done * width / total)
	bar := strings.Repeat("#", filled) + strings.Repeat(" ", width-filled)
	return "[" + bar + "] " + render.Bytes(done) + " of " + render.Bytes(total)
}
