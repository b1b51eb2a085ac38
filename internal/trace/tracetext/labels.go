package tracetext

import (
	"bytes"
	"slices"
	"strings"

	"probesh/internal/trace"
)

// The kernel escapes nothing, so a string that holds `" name=` looks like its own end and
// another field. A probe has the same fields on every line, though. Such a string can only
// add labels, so the shortest list of a probe's labels is the true one.

// eventKey tells the lines of one event from others.
type eventKey struct {
	group, name string
	kind        trace.Kind
}

// trueLabels has the shortest list of labels that has been seen for each probe with strings.
type trueLabels map[eventKey][]string

const mostEventsWithStrings = 1 << 12

// lookAhead is how much of a text is searched for labels before any of it is believed.
const lookAhead = 1 << 20

func labelsIn(start []byte) trueLabels {
	labels := trueLabels{}
	if !bytes.Contains(start, []byte(`"`)) {
		return labels
	}
	var p, last payload
	for lines := scanLines(bytes.NewReader(start)); lines.Scan(); {
		labels.learn(&last) // one line behind, since the last may have been cut
		if _, what, ok := cutPrefix(trimBlanks(lines.Text())); !ok || !p.parse(what) {
			p.texts = nil
		}
		p, last = last, p
	}
	if len(start) < lookAhead && bytes.HasSuffix(bytes.TrimRight(start, "\x00"), []byte("\n")) {
		labels.learn(&last)
	}
	return labels
}

// learn notes a line's labels, and returns the true ones as far as is known.
func (t trueLabels) learn(p *payload) []string {
	if p.kind == trace.Hit || !slices.ContainsFunc(p.texts, isQuoted) {
		return p.labels
	}
	key := eventKey{p.group, p.name, p.kind}
	known, seen := t[key]
	if seen && len(known) <= len(p.labels) {
		return known
	}
	if seen || len(t) < mostEventsWithStrings {
		key.group, key.name = strings.Clone(key.group), strings.Clone(key.name)
		t[key] = strings.Fields(strings.Join(p.labels, " ") + " ") // copies, which keep no line alive
	}
	return p.labels
}

func isQuoted(text string) bool { return strings.HasPrefix(text, `"`) }

// rejoin puts back together the strings that were taken for several fields. Where the line
// can be read in more than one way, the values that differ between those are absent.
func (p *payload) rejoin(labels []string) {
	if len(labels) >= len(p.labels) {
		return
	}
	early, late := p.startsOf(labels, false), p.startsOf(labels, true)
	if early == nil || late == nil {
		return // it is another probe with the same name
	}
	values := make([]trace.Value, len(labels))
	for i, label := range labels {
		if early[i] == late[i] && early[i+1] == late[i+1] {
			last := early[i+1] - 1
			text := p.fields[p.offsets[early[i]] : p.offsets[last]+len(p.texts[last])]
			if last > early[i] && !isQuoted(text) {
				return
			}
			values[i] = parseValue(label, text)
		}
	}
	p.labels, p.values = append(p.labels[:0], labels...), append(p.values[:0], values...)
	p.addRetval()
}

// startsOf finds each label among the line's own, as early as it can or as late, and ends
// the list with their number. It returns nil if they are not all there, in order.
func (p *payload) startsOf(labels []string, asLate bool) []int {
	starts := make([]int, len(labels)+1)
	starts[len(labels)] = len(p.labels)
	for n := 1; n < len(labels); n++ {
		i, at, step := n, starts[n-1]+1, 1
		if asLate {
			i = len(labels) - n
			at, step = starts[i+1]-1, -1
		}
		for at > 0 && at < len(p.labels) && p.labels[at] != labels[i] {
			at += step
		}
		if at <= 0 || at >= len(p.labels) {
			return nil
		}
		starts[i] = at
	}
	if p.labels[0] != labels[0] {
		return nil
	}
	return starts
}
