package fetch

import (
	"cmp"
	"fmt"
	"regexp"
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
func MarkerArg(arch elffile.Arch, spec string, symbol func(string) (Operand, error)) (Operand, probe.Type, error) {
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
	displacement, inside, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
	base, index, indexed := strings.Cut(inside, ",")
	base = strings.TrimPrefix(base, "%")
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
	case name == "" && base == "" && indexed:
	case name == "":
		address, err = m.register(base)
	case (base == "rip" || base == "") && !strings.ContainsAny(name, "(,@%"):
		address, err = m.symbol(name)
	default:
		return m.unreachable()
	}
	if indexed && err == nil {
		address, err = m.indexAMD64(address, index)
	}
	return address.Plus(offset).Load(), err
}

// indexAMD64 adds an index, such as "%rsi,8", to an address.
func (m markerOperand) indexAMD64(address Operand, text string) (Operand, error) {
	name, digits, _ := strings.Cut(text, ",")
	index, err := m.register(strings.TrimPrefix(name, "%"))
	scale, ok := immediate(cmp.Or(digits, "1"))
	if !ok {
		return m.unreachable()
	}
	return address.PlusScaled(index, scale, probe.Type{}), err
}

// arm64Index matches an index with its extension and its shift, once the spaces are gone: "w1,sxtw2".
var arm64Index = regexp.MustCompile(`^([xw]\d+)(?:,(lsl|[su]xt[wx])#?([0-4])?)?$`)

// indexARM64 adds an index to an address.
func (m markerOperand) indexARM64(address Operand, text string) (Operand, error) {
	parts := arm64Index.FindStringSubmatch(text)
	if parts == nil {
		return m.unreachable()
	}
	index, err := m.register(parts[1])
	t := map[string]probe.Type{"sxtw": {Kind: probe.Signed, Size: 4}, "uxtw": {Size: 4}}[parts[2]]
	shift, _ := immediate(cmp.Or(parts[3], "0"))
	return address.PlusScaled(index, 1<<shift, t), err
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
	address, err := m.register(base)
	offset, ok := immediate(displacement)
	if displaced && !ok && err == nil {
		address, err = m.indexARM64(address, displacement)
	}
	return address.Plus(offset).Load(), err
}
