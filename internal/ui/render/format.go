package render

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxFormatSize bounds a width or a precision, which would else allocate freely.
const maxFormatSize = 1 << 16

// Format is a format specification of Python's:
// [[fill]align][sign][z][#][0][width][,|_][.precision][type].
type Format struct {
	fill, align, sign, separator, verb string
	noNegativeZero, alternate, zeroPad bool
	width, precision                   int // precision is -1 if absent
}

// ParseFormat reads a format specification.
func ParseFormat(spec string) (Format, error) {
	f, rest := Format{precision: -1}, spec
	take := func(choices string) (taken string) {
		if rest != "" && strings.IndexByte(choices, rest[0]) >= 0 {
			taken, rest = rest[:1], rest[1:]
		}
		return taken
	}
	sizesOK := true
	size := func() int {
		digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
		rest = rest[len(digits):]
		n, _ := strconv.Atoi(digits) // 0 for no digits, and huge for too many
		sizesOK = sizesOK && n <= maxFormatSize
		return n
	}
	const aligns = "<>=^"
	if _, n := utf8.DecodeRuneInString(rest); n < len(rest) && strings.IndexByte(aligns, rest[n]) >= 0 {
		f.fill, rest = rest[:n], rest[n:]
	}
	f.align, f.sign = take(aligns), take("+- ")
	f.noNegativeZero, f.alternate, f.zeroPad = take("z") != "", take("#") != "", take("0") != ""
	f.width, f.separator = size(), take(",_")
	if len(rest) > 1 && rest[0] == '.' && unicode.IsDigit(rune(rest[1])) {
		take(".")
		f.precision = size()
	}
	f.verb = take("bcdeEfFgGnosxX%")
	switch {
	case rest != "":
		return f, fmt.Errorf("%q is not a format; "+
			"it is [[fill]align][sign][#][0][width][,][.precision][type], as in \">8.2f\"", spec)
	case !sizesOK:
		return f, fmt.Errorf("the format %q is too wide; the limit is %d", spec, maxFormatSize)
	}
	return f, nil
}

// Text formats a string.
func (f Format) Text(s string) (string, error) {
	if (f.verb != "" && f.verb != "s") || f.sign+f.separator != "" || f.alternate || f.noNegativeZero || f.align == "=" {
		return "", fmt.Errorf("this format is for numbers, and %q is not one; use a format such as \"<10\"", s)
	}
	if runes := []rune(s); f.precision >= 0 && len(runes) > f.precision {
		s = string(runes[:f.precision])
	}
	return f.pad("", s, "<"), nil
}

// Int formats an integer.
func (f Format) Int(n *big.Int) (string, error) {
	base, prefix := 10, ""
	switch f.verb {
	case "", "d", "n", "c":
	case "b":
		base, prefix = 2, "0b"
	case "o":
		base, prefix = 8, "0o"
	case "x", "X":
		base, prefix = 16, "0x"
	default:
		x, _ := new(big.Float).SetInt(n).Float64()
		return f.Float(x)
	}
	switch {
	case f.precision >= 0 || f.noNegativeZero:
		return "", fmt.Errorf("an integer has no precision; use the type f, as in \".2f\"")
	case f.separator == "," && base != 10:
		return "", fmt.Errorf("the type %s groups its digits with _, not with a comma", f.verb)
	case f.verb == "c":
		if !n.IsInt64() || n.Sign() < 0 || n.Int64() > unicode.MaxRune {
			return "", fmt.Errorf("%s is not the number of a character", n)
		}
		return f.pad("", string(rune(n.Int64())), ">"), nil
	case !f.alternate:
		prefix = ""
	}
	digits, groupSize := new(big.Int).Abs(n).Text(base), 3
	if base != 10 {
		groupSize = 4
	}
	if f.verb == "X" {
		prefix, digits = strings.ToUpper(prefix), strings.ToUpper(digits)
	}
	return f.number(f.signOf(n.Sign() < 0)+prefix, digits, "", groupSize), nil
}

// Float formats a floating-point number.
func (f Format) Float(x float64) (string, error) {
	if strings.ContainsAny(f.verb, "bcdosxX") {
		return "", fmt.Errorf("the type %s does not format the number %v; use f, as in \".0f\"", f.verb, x)
	}
	suffix := ""
	if f.verb == "%" {
		x, suffix = x*100, "%"
	}
	text := f.magnitude(math.Abs(x))
	if strings.ContainsAny(f.verb, "EFG") {
		text = strings.ToUpper(text)
	}
	negative := math.Signbit(x) && !math.IsNaN(x)
	if rounded, _ := strconv.ParseFloat(text, 64); rounded == 0 && f.noNegativeZero {
		negative = false
	}
	tail := strings.TrimLeft(text, "0123456789")
	return f.number(f.signOf(negative), text[:len(text)-len(tail)], tail+suffix, 3), nil
}

// magnitude spells a float that is not negative, in lower case.
func (f Format) magnitude(x float64) string {
	precision := f.precision
	if precision < 0 && f.verb != "" {
		precision = 6
	}
	var text string
	switch verb := strings.ToLower(f.verb); {
	case math.IsNaN(x):
		return "nan"
	case math.IsInf(x, 0):
		return "inf"
	case verb == "e":
		text = strconv.FormatFloat(x, 'e', precision, 64)
	case verb == "f" || verb == "%":
		text = strconv.FormatFloat(x, 'f', precision, 64)
	default:
		text = f.general(x, precision)
	}
	if f.alternate && !strings.Contains(text, ".") {
		mantissa, _, _ := strings.Cut(text, "e")
		text = mantissa + "." + text[len(mantissa):]
	}
	return text
}

// general is the type g, and also no type, which keeps a ".0" and so turns to
// an exponent one digit sooner. A negative precision means the shortest text.
func (f Format) general(x float64, precision int) string {
	decimals, limit := -1, 16
	if precision >= 0 {
		decimals = max(precision, 1) - 1
		limit = decimals
		if f.verb != "" {
			limit++
		}
	}
	text := strconv.FormatFloat(x, 'e', decimals, 64)
	mantissa, power, _ := strings.Cut(text, "e")
	exponent, _ := strconv.Atoi(power)
	if -4 <= exponent && exponent < limit {
		if decimals >= 0 {
			decimals -= exponent
		}
		text = strconv.FormatFloat(x, 'f', decimals, 64)
		mantissa = text
	}
	tail := text[len(mantissa):]
	if !f.alternate && strings.Contains(mantissa, ".") {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if f.verb == "" && tail == "" && !strings.Contains(mantissa, ".") {
		tail = ".0"
	}
	return mantissa + tail
}

func (f Format) signOf(negative bool) string {
	if negative {
		return "-"
	}
	return strings.TrimPrefix(f.sign, "-")
}

// number joins the parts of a number. Zeros that pad it are grouped with its digits.
func (f Format) number(prefix, digits, tail string, groupSize int) string {
	align := ">"
	if f.zeroPad {
		align = "="
	}
	if f.separator != "" && digits != "" {
		if cmp.Or(f.align, align) == "=" && f.padding() == "0" {
			room := f.width - len(prefix) - len(tail)
			digits = strings.Repeat("0", max(room-(room-1)/(groupSize+1)-len(digits), 0)) + digits
		}
		digits = group(digits, f.separator, groupSize)
	}
	return f.pad(prefix, digits+tail, align)
}

func (f Format) padding() string {
	if f.zeroPad {
		return cmp.Or(f.fill, "0")
	}
	return cmp.Or(f.fill, " ")
}

func (f Format) pad(prefix, body, defaultAlign string) string {
	room := max(f.width-utf8.RuneCountInString(prefix+body), 0)
	fill := func(n int) string { return strings.Repeat(f.padding(), n) }
	switch cmp.Or(f.align, defaultAlign) {
	case "<":
		return prefix + body + fill(room)
	case "^":
		return fill(room/2) + prefix + body + fill(room-room/2)
	case "=":
		return prefix + fill(room) + body
	}
	return fill(room) + prefix + body
}
