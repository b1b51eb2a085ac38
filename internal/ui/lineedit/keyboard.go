package lineedit

import (
	"bytes"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chzyer/readline"
	"golang.org/x/sys/unix"
)

// Keys that readline has no name for. Its own Meta keys are just below zero.
const (
	keyText   rune = -100 - iota // a piece of a paste, within one line
	keyDelete                    // unlike Ctrl-D, never the end of input
	keyClosed                    // the terminal has gone
	keyNone                      // a key that means nothing here
)

const (
	pasteStart = "200~" // after ESC [
	pasteEnd   = "\x1b[201~"
)

// keyboard decodes what a terminal sends. It reads only when asked for a key,
// so that keys meant for another reader, such as sudo, are left for it.
type keyboard struct {
	in       io.Reader
	buffered []byte // read, but not yet decoded
	pasted   string // what is left of a marked paste, which comes before that
}

// next waits for a key. For keyText it also returns the text.
func (k *keyboard) next() (rune, string) {
	for k.pasted == "" {
		if key := k.decode(); key != keyNone {
			return key, ""
		}
	}
	text, _, _ := strings.Cut(k.pasted, "\n")
	if text == "" {
		k.pasted = k.pasted[1:]
		return readline.CharEnter, ""
	}
	k.pasted = k.pasted[len(text):]
	return keyText, text
}

func (k *keyboard) fill() bool {
	var chunk [4096]byte
	n, _ := k.in.Read(chunk[:]) // A terminal fails only by having gone.
	k.buffered = append(k.buffered, chunk[:n]...)
	return n > 0
}

// unread reports whether the terminal holds input that fill would get at once.
func (k *keyboard) unread() bool {
	f, ok := k.in.(*os.File)
	if !ok {
		return false
	}
	n, err := unix.IoctlGetInt(int(f.Fd()), unix.TIOCINQ)
	return err == nil && n > 0
}

// waiting reports whether more input has arrived already.
func (k *keyboard) waiting() bool { return k.pasted != "" || len(k.buffered) > 0 || k.unread() }

// takeTypeAhead reads what was typed while a command ran. The kernel has
// turned any Ctrl-D in it into a zero byte.
func (k *keyboard) takeTypeAhead() {
	if start := len(k.buffered); k.unread() && k.fill() {
		copy(k.buffered[start:], bytes.ReplaceAll(k.buffered[start:], []byte{0}, []byte{readline.CharDelete}))
	}
}

func (k *keyboard) readRune() rune {
	for !utf8.FullRune(k.buffered) {
		if !k.fill() {
			return keyClosed
		}
	}
	r, size := utf8.DecodeRune(k.buffered)
	k.buffered = k.buffered[size:]
	return r
}

func (k *keyboard) decode() rune {
	switch r := k.readRune(); r {
	case readline.CharEsc:
		return k.escape()
	case '\r':
		k.buffered = bytes.TrimPrefix(k.buffered, []byte("\n"))
		return readline.CharEnter
	case '\n':
		return readline.CharEnter
	default:
		// readline would put the control keys that it does not know in the line.
		const known = "\x01\x02\x03\x04\x05\x06\x07\x08\t\x0b\x0c\x0e\x10\x12\x13\x14\x15\x17\x19\x1a\x7f"
		if unicode.IsControl(r) && !strings.ContainsRune(known, r) {
			return keyNone
		}
		return r
	}
}

func (k *keyboard) escape() rune {
	rest := k.readRune()
	switch rest {
	case '[', 'O':
		return k.sequence()
	case 'b':
		return readline.MetaBackward
	case 'f':
		return readline.MetaForward
	case 'd':
		return readline.MetaDelete
	case readline.CharBackspace:
		return readline.MetaBackspace
	case keyClosed:
		return keyClosed
	}
	// Escape by itself does nothing, and must not swallow the next key.
	k.buffered = append([]byte(string(rest)), k.buffered...)
	return keyNone
}

// sequence decodes what follows ESC [ or ESC O.
func (k *keyboard) sequence() rune {
	var code []rune
	for len(code) == 0 || ('0' <= code[len(code)-1] && code[len(code)-1] <= '?') {
		code = append(code, k.readRune())
	}
	switch string(code) {
	case "A":
		return readline.CharPrev
	case "B":
		return readline.CharNext
	case "C":
		return readline.CharForward
	case "D":
		return readline.CharBackward
	case "1;5C", "1;3C":
		return readline.MetaForward
	case "1;5D", "1;3D":
		return readline.MetaBackward
	case "H", "1~", "7~":
		return readline.CharLineStart
	case "F", "4~", "8~":
		return readline.CharLineEnd
	case "3~":
		return keyDelete
	case pasteStart:
		k.readPaste()
	}
	return keyNone
}

// readPaste takes in a whole paste, as text: nothing in it is an editing key.
func (k *keyboard) readPaste() {
	for !bytes.Contains(k.buffered, []byte(pasteEnd)) {
		if !k.fill() {
			break
		}
	}
	text, rest, _ := bytes.Cut(k.buffered, []byte(pasteEnd))
	k.pasted = withoutControls(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	k.buffered = rest
}

// withoutControls drops the control characters but for newlines and tabs.
func withoutControls(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}
