package lineedit

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/chzyer/readline"

	"probesh/internal/ui/console"
)

// press decodes input that arrives a byte at a time, as it may over ssh.
func press(input string) (keys []rune, pasted []string) {
	k := keyboard{in: iotest.OneByteReader(strings.NewReader(input))}
	for {
		key, text := k.next()
		if key == keyClosed {
			return keys, pasted
		}
		keys = append(keys, key)
		if key == keyText {
			pasted = append(pasted, text)
		}
	}
}

func TestKeys(t *testing.T) {
	keys, pasted := press("é\x00\x1b[A\x1bOH\x1b[1;5D\x1b[3~\x1b[15~\x1bx\x1b[200~a\tb\r\n\x03\x1b[Ac\x1b[201~\r")
	want := []rune{
		'é', readline.CharPrev, readline.CharLineStart, readline.MetaBackward, keyDelete, 'x',
		keyText, readline.CharEnter, keyText, readline.CharEnter,
	}
	if !slices.Equal(keys, want) || !slices.Equal(pasted, []string{"a\tb", "[Ac"}) {
		t.Errorf("got %v and %q", keys, pasted)
	}
}

func FuzzKeys(f *testing.F) {
	f.Add("\x1b[200~a\x1b[201~\x1b[1;")
	f.Add("\xff\x1b\x1b\x00")
	f.Fuzz(func(t *testing.T, input string) {
		// readline takes a zero for the end of input.
		if keys, _ := press(input); slices.Contains(keys, 0) || len(keys) > len(input) {
			t.Errorf("%q gave %v", input, keys)
		}
	})
}

func TestExtensionKeepsCharactersWhole(t *testing.T) {
	if got := (Completion{"c", []string{"café", "cafè"}}).Extension(); got != "af" {
		t.Errorf("got %q", got)
	}
}

func TestListFitsTheScreen(t *testing.T) {
	c := Completion{Word: "ns::f", Candidates: []string{"ns::f" + strings.Repeat("x", 200)}}
	for i := range 100 {
		c.Candidates = append(c.Candidates, fmt.Sprintf("ns::f%02d", i))
	}
	lines := strings.Split(c.list(20, console.Palette{}), "\n")
	if lines[0] != "f00  f12  f24  f36" || lines[12] != "… and 53 more" {
		t.Errorf("got %q", lines)
	}
	c.Candidates = c.Candidates[:2]
	if got := c.list(20, console.Palette{}); got != "f00\nf"+strings.Repeat("x", 17)+"…\n" {
		t.Errorf("got %q", got)
	}
}

func TestHistoryIsPrivateSharedAndBounded(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	open := func() *History { return NewHistory("probesh", func(err error) { t.Error(err) }) }
	var shells sync.WaitGroup
	for shell := range 2 {
		shells.Go(func() {
			h := open()
			for i := range historyLimit / 2 {
				h.Add(fmt.Sprintf("    line(%d, %d)", shell, i))
			}
		})
	}
	shells.Wait()
	h := open()
	lines := slices.Compact(slices.Sorted(slices.Values(h.Lines())))
	if len(lines) != historyLimit || lines[0] != "    line(0, 0)" {
		t.Errorf("%d lines were kept, the first being %q", len(lines), lines[0])
	}

	h.Add(strings.Repeat("x\n", historyLimit) + "last")
	h.Lines()
	h.Add("after")
	data, _ := os.ReadFile(h.path)
	if want := strings.Repeat("x\n", historyLimit-1) + "last\nafter\n"; string(data) != want {
		t.Errorf("the trimmed file has %d bytes, not %d", len(data), len(want))
	}
	if info, err := os.Stat(h.path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestHistoryFailsOnce(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", "/dev/null")
	failures := 0
	h := NewHistory("probesh", func(error) { failures++ })
	h.Add("x")
	if lines := h.Lines(); failures != 1 || lines != nil {
		t.Errorf("got %d failures and %q", failures, lines)
	}
}
