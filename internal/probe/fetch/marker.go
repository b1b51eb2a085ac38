package fetch

import (
	"fmt"
	"strconv"
	"strings"

	"probesh/internal/binary/abi"
	"probesh/internal/binary/elffile"
	"probesh/internal/probe"
)

// SplitMarkerArgs separates the arguments in a static marker's note. They are
// assembler operands, and arm64's have spaces within their brackets.
func SplitMarkerArgs(specs string) (args []string) {
	open := false
	for _, word := range strings.Fields(specs) {
		if open {
			args[len(args)-1] += word
		} else {
			args = append(args, word)
		}
		last := args[len(args)-1]
		open = strings.Count(last, "[") > strings.Count(last, "]")
	}
	return args
}

// MarkerArg reads one argument of a static marker: SIZE@OPERAND, where a
// negative size means signed and a trailing f a float. It calls symbol for the
// address of a variable that the operand names.
func MarkerArg(arch elffile.Arch, spec string, symbol func(name string) (Operand, error)) (Operand, probe.Type, error) {
	t, operand := Word, spec
	if size, rest, ok := strings.Cut(spec, "@"); ok {
		size, float := strings.CutSuffix(size, "f")
		size, signed := strings.CutPrefix(size, "-")
		prefix := "u"
		if float {
			prefix = "f"
		} else if signed {
			prefix = "s"
		}
		n, _ := strconv.ParseUint(size, 10, 8)
		var err error
		if t, err = ParseType(prefix + strconv.Itoa(8*int(n))); err != nil {
			return Operand{}, t, fmt.Errorf("the marker's argument %s has a size that cannot be fetched; leave it out", spec)
		}
		operand = rest
	}
	m := markerOperand{arch: arch, spec: spec, symbol: symbol}
	if arch == elffile.ARM64 {
		value, err := m.arm64(operand)
		return value, t, err
	}
	if len(operand) == 3 && operand[0] == '%' && operand[2] == 'h' { // bits 8 to 15
		operand, t.Size, t.Bits, t.Shift = operand[:2]+"x", 2, 8, 8
	}
	value, err := m.amd64(operand)
	return value, t, err
}

type markerOperand struct {
	arch   elffile.Arch
	spec   string
	symbol func(name string) (Operand, error)
}

func (m markerOperand) unreachable() (Operand, error) {
	return Operand{}, fmt.Errorf("the marker keeps it in %s, which the kernel cannot fetch; leave it out", m.spec)
}

func (m markerOperand) register(name string) (Operand, error) {
	whole, _ := abi.Assembler(m.arch, name)
	number, ok := probe.RegisterNamed(m.arch, whole)
	switch {
	case !ok:
		return m.unreachable()
	case number == probe.StackPointer(m.arch):
		return Stack(int(number)), nil
	}
	return Register(int(number)), nil
}

// immediate reads a number of either signedness.
func immediate(text string) (int64, bool) {
	if n, err := strconv.ParseUint(text, 0, 64); err == nil {
		return int64(n), true
	}
	n, err := strconv.ParseInt(text, 0, 64)
	return n, err == nil
}

func (m markerOperand) amd64(text string) (Operand, error) {
	if name, ok := strings.CutPrefix(text, "%"); ok {
		return m.register(name)
	}
	if digits, ok := strings.CutPrefix(text, "$"); ok {
		if n, ok := immediate(digits); ok {
			return Constant(n), nil
		}
		return m.unreachable()
	}
	displacement, base, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(%")
	offset, name := int64(0), ""
	for term := range strings.SplitSeq(strings.ReplaceAll(displacement, "-", "+-"), "+") {
		if n, ok := immediate(term); ok {
			offset += n
		} else {
			name += term
		}
	}
	var address Operand
	var err error
	switch {
	case name == "":
		address, err = m.register(base)
	case (base == "rip" || base == "") && !strings.ContainsAny(name, "(,@"):
		address, err = m.symbol(name)
	default:
		return m.unreachable()
	}
	return address.Plus(offset).Load(), err
}

func (m markerOperand) arm64(text string) (Operand, error) {
	inside, memory := strings.CutPrefix(strings.TrimSuffix(text, "]"), "[")
	if !memory {
		if text == "xzr" || text == "wzr" {
			return Constant(0), nil
		}
		if n, ok := immediate(strings.TrimPrefix(text, "#")); ok {
			return Constant(n), nil
		}
		return m.register(text)
	}
	base, displacement, displaced := strings.Cut(inside, ",")
	displacement = strings.TrimPrefix(displacement, "#")
	if name, ok := strings.CutPrefix(displacement, ":lo12:"); ok {
		return m.amd64(name) // a symbol and an offset are spelled alike
	}
	offset, ok := immediate(displacement)
	if displaced && !ok {
		return m.unreachable()
	}
	address, err := m.register(base)
	return address.Plus(offset).Load(), err
}
