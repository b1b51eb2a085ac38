package fetch

import (
	"fmt"
	"strconv"
	"strings"

	"probesh/internal/binary/elffile"
	"probesh/internal/probe"
)

// IsThreadName reports whether the expression is $comm.
func (e *Expr) IsThreadName() bool {
	return e.Op == Verbatim && (e.Text == "$comm" || e.Text == "$COMM")
}

// ParseVerbatim reads the forms that the kernel's uprobe_events made known: a
// register (%di), the stack pointer ($stack), a word of the stack ($stack2), a
// constant (\4), and the memory at an address (@0x601040) or a file offset (@+0x4010).
func ParseVerbatim(arch elffile.Arch, text string) (Operand, error) {
	stack := Stack(int(probe.StackPointer(arch)))
	if strings.HasPrefix(text, "%") {
		number, ok := probe.RegisterNamed(arch, text)
		switch {
		case !ok:
			return Operand{}, noSuchRegister(arch, text)
		case number == probe.StackPointer(arch):
			return stack, nil
		}
		return Register(int(number)), nil
	}
	if n, ok := numberAfter(text, `\`); ok {
		return Constant(n), nil
	}
	if n, ok := numberAfter(text, "@+"); ok {
		return Image(n).Load(), nil
	}
	if n, ok := numberAfter(text, "@"); ok {
		return Constant(n).Mapped().Load(), nil
	}
	digits, onStack := strings.CutPrefix(text, "$stack")
	if n, err := strconv.ParseUint(digits, 10, 32); onStack && err == nil {
		return stack.Plus(8 * int64(n)).Load(), nil
	}
	if text == "$stack" {
		return stack, nil
	}
	if strings.HasPrefix(text, "$") {
		return Operand{}, &FormError{Text: text, Why: "Invalid $-variable"}
	}
	return Operand{}, &FormError{Text: text, Why: "Invalid address or constant"}
}

// FormError is a verbatim form that the kernel does not have, wherever it is asked for.
type FormError struct{ Text, Why string }

func (e *FormError) Error() string {
	return fmt.Sprintf("the kernel refused a fetch: %s, at %q; see help(arm) for what args can be", e.Why, e.Text)
}

func numberAfter(text, prefix string) (int64, bool) {
	digits, found := strings.CutPrefix(text, prefix)
	n, ok := immediate(digits)
	return n, found && ok
}

func noSuchRegister(arch elffile.Arch, text string) error {
	examples := "%di, %ax or %r8"
	if arch == elffile.ARM64 {
		examples = "%x0, %lr or %sp"
	}
	return fmt.Errorf("%s has no register %s that a probe can read; name a whole one, such as %s", arch, text, examples)
}
