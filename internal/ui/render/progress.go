package render

import (
	"strings"
	"time"

	"probesh/internal/ui/console"
)

// Progress shows how far a transfer has got, on the console's progress line.
type Progress struct {
	Console *console.Console
	Label   string

	shown time.Time
}

// Show draws the bar, unless it has only just been drawn. total is 0 if it is not known.
func (p *Progress) Show(done, total int64) {
	if time.Since(p.shown) > 100*time.Millisecond {
		p.shown = time.Now()
		p.Console.Progressf("%s  %s", progressBar(done, total), p.Label)
	}
}

func progressBar(done, total int64) string {
	const width = 20
	if total < done || total == 0 {
		return Bytes(done)
	}
	filled := int(done * width / total)
	bar := strings.Repeat("#", filled) + strings.Repeat(" ", width-filled)
	return "[" + bar + "] " + Bytes(done) + " of " + Bytes(total)
}
