package tracetext

import (
	"slices"
	"strconv"
	"strings"

	"probesh/internal/trace"
)

// payload is what happened: an event's line after its time.
//
//	group:name: (0x55c5aadd7189) n=1 s="plain"
type payload struct {
	group, name string
	kind        trace.Kind
	labels      []string
	texts       []string // each label's value, as it was printed
	values      []trace.Value
	// fields is the text of them all, and offsets says where in it each of texts begins.
	fields  string
	offsets []int
	size    int // of its text, which its strings keep alive
}

// parse fills p, reusing its memory.
func (p *payload) parse(text string) bool {
	event, fields := cutFirstField(text)
	if _, isPeriod := parseNumber(event, 1<<62); isPeriod {
		event, fields = cutFirstField(fields)
	}
	// Only perf names an event's group.
	if group, name, _ := strings.Cut(event, ":"); group != "" && !isModifiers(strings.TrimSuffix(name, ":")) {
		_, padded, _ := strings.Cut(text, event)
		fields = trimBlanks(cutSampleColumns(strings.TrimPrefix(padded, " ")))
	}
	event, ok := strings.CutSuffix(event, ":")
	if !ok || strings.ContainsAny(event, "()=") {
		return false
	}
	p.kind, p.size = trace.Hit, len(text)
	// Only dynamic probes say where they are.
	if place, rest, closed := strings.Cut(fields, ")"); closed && isPlace(place) {
		p.kind, fields = trace.Entry, trimBlanks(rest)
	}
	p.parseName(event)
	p.parseFields(fields)
	return p.name != ""
}

// isPlace recognises "(0x55c5", "(55c5 <- 55c9" and a kernel probe's "(vfs_read+0x0/0x2f0".
func isPlace(text string) bool {
	text, ok := strings.CutPrefix(text, "(")
	address, _ := cutFirstField(text)
	_, err := strconv.ParseUint(strings.TrimPrefix(address, "0x"), 16, 64)
	return ok && (err == nil || strings.Contains(address, "+0x"))
}

// isModifiers recognises what follows the colon in a sampling event, such as cycles:pp.
func isModifiers(text string) bool { return strings.Trim(text, "ukpPH") == "" }

func (p *payload) parseName(event string) {
	group, name, grouped := strings.Cut(event, ":")
	if !grouped || p.kind == trace.Hit && isModifiers(name) {
		group, name = "", event
	}
	p.group, p.name = group, name
	for _, suffix := range [...]string{"__return", "_ret"} {
		if base, found := strings.CutSuffix(name, suffix); found && base != "" {
			p.name, p.kind = base, trace.Return
			return
		}
	}
}

// parseFields reads label=value pairs. The kernel escapes nothing, so a value
// runs until the next thing that looks like a label. Text before the first
// label is labelled "text".
func (p *payload) parseFields(text string) {
	p.labels, p.texts, p.values = p.labels[:0], p.texts[:0], p.values[:0]
	p.fields, p.offsets = text, p.offsets[:0]
	for text != "" {
		label := labelAt(text)
		if label == "" {
			label = "text"
		} else {
			text = text[len(label)+1:]
		}
		end := valueEnd(text)
		p.labels = append(p.labels, label)
		value := trimBlanks(text[:end])
		p.texts = append(p.texts, value)
		p.offsets = append(p.offsets, len(p.fields)-len(text)+strings.Index(text, value))
		p.values = append(p.values, parseValue(label, value))
		text = trimBlanks(text[end:])
	}
	p.addRetval()
}

func (p *payload) addRetval() {
	if p.kind == trace.Return && len(p.values) > 0 {
		p.values = slices.Insert(p.values, 0, p.values[retvalIndex(p.labels)])
	}
}

// retvalIndex picks a return event's return value, by the labels that people
// and tools give it. Failing those, it is the first.
func retvalIndex(labels []string) int {
	namesResult := func(label string) bool { return label == "ret" || label == "retval" || label == "rv" }
	return max(0, slices.IndexFunc(labels, namesResult))
}

// labelAt returns the label that text starts with, or "".
func labelAt(text string) string {
	for i, c := range []byte(text) {
		switch {
		case c == '=':
			return text[:i]
		case c != '_' && (c|0x20 < 'a' || c|0x20 > 'z') && (i == 0 || c < '0' || c > '9'):
			return ""
		}
	}
	return ""
}

// valueEnd finds the blank before the next label. In a quoted string, that
// blank must follow a quote.
func valueEnd(text string) int {
	quoted := strings.HasPrefix(text, `"`)
	for i := range len(text) {
		if text[i] != ' ' && text[i] != '\t' || labelAt(text[i+1:]) == "" {
			continue
		}
		if value := strings.TrimRight(text[:i], blanks+","); !quoted || len(value) > 1 && strings.HasSuffix(value, `"`) {
			return i
		}
	}
	return len(text)
}

func parseValue(label, text string) trace.Value {
	text = strings.TrimSuffix(strings.TrimSuffix(text, " ==>"), ",")
	if inner, quoted := strings.CutPrefix(text, `"`); quoted {
		return trace.StringValue(strings.TrimSuffix(inner, `"`))
	}
	if text == "(fault)" {
		return trace.Value{}
	}
	number, unit := cutFirstField(text)
	switch strings.Trim(unit, "[]") {
	case "", "ns", "us", "ms", "bytes":
		// A thread may well be named "7".
		if v, ok := parseNumeric(number); ok && !strings.HasSuffix(label, "comm") {
			return v
		}
	}
	return trace.StringValue(text)
}

func parseNumeric(text string) (trace.Value, bool) {
	if digits, hex := strings.CutPrefix(text, "0x"); hex {
		n, err := strconv.ParseUint(digits, 16, 64)
		return trace.PointerValue(n), err == nil
	}
	if strings.Trim(text, "-.0123456789") != "" {
		return trace.Value{}, false
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return trace.IntValue(n), true
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return trace.UintValue(n), true
	}
	f, err := strconv.ParseFloat(text, 64)
	return trace.FloatValue(f), err == nil && strings.Contains(text, ".")
}

// parseStackEntry reads a line of perf's call chains: "11d5 main+0x2d (/bin/demo)".
func parseStackEntry(line string) (trace.StackEntry, bool) {
	digits, rest := cutFirstField(line)
	address, err := strconv.ParseUint(digits, 16, 64)
	open := strings.LastIndex(strings.TrimSuffix(rest, " (deleted))"), " (")
	if err != nil || open < 0 || !strings.HasSuffix(rest, ")") {
		return trace.StackEntry{}, false
	}
	function, file := rest[:open], rest[open+2:len(rest)-1]
	if plus := strings.LastIndex(function, "+0x"); plus >= 0 {
		function = function[:plus]
	}
	// perf gives the offset in the file where it knows the file.
	return trace.StackEntry{Function: known(function), File: known(file), Offset: address, Address: address}, true
}

func known(name string) string {
	if name == "[unknown]" {
		return ""
	}
	return name
}
