package export

import (
	"bufio"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"probesh/internal/trace"
	"probesh/internal/ui/console"
)

// writeCSV writes a row for each event, with a column for each argument label.
func writeCSV(w *bufio.Writer, t *trace.Trace) error {
	header := []string{"time", "name", "kind", "pid", "tid", "comm", "cpu", "duration", "retval", "stack"}
	columnOf := map[string]int{}
	for _, p := range t.Tables().Probes {
		for _, label := range slices.Concat(p.Labels, p.RetLabels) {
			if _, seen := columnOf[label]; !seen && (!p.Unlisted || t.Count(trace.Named(p.Name)) > 0) {
				columnOf[label] = len(header)
				header = append(header, csvText("args."+label))
			}
		}
	}
	_, _ = w.WriteString(strings.Join(header, ",") + "\n")
	row := make([]string, len(header))
	for s := range steps(t) {
		clear(row)
		copy(row, fixedCells(s))
		for i, v := range s.Args {
			row[columnOf[s.Labels()[i]]] = csvValue(v)
		}
		if _, err := w.WriteString(strings.Join(row, ",") + "\n"); err != nil {
			return err
		}
	}
	return nil
}

func fixedCells(s *step) []string {
	var pid, cpu, duration, stack string
	if s.Thread.PID != trace.NoPID {
		pid = strconv.Itoa(int(s.Thread.PID))
	}
	if s.CPU != trace.NoCPU {
		cpu = strconv.Itoa(int(s.CPU))
	}
	if s.opens != nil {
		duration = strconv.FormatInt(s.opens.Duration(), 10)
	}
	if s.Stack != nil {
		stack = csvText(strings.Join(stackLabels(s.Stack), " < "))
	}
	return []string{
		strconv.FormatInt(s.Time, 10), csvText(s.Probe.Name), s.Kind.String(), pid,
		strconv.Itoa(int(s.Thread.TID)), csvText(s.Thread.Comm), cpu, duration, csvValue(s.Retval), stack,
	}
}

func csvValue(v trace.Value) string {
	if text, isText := jsonValue(v).(string); isText {
		return csvText(text)
	}
	return v.String()
}

// csvText makes a cell that a spreadsheet shows and does not evaluate. Unlike
// encoding/csv it always quotes: where the separator is taken to be a semicolon
// or a tab, unquoted text could start a cell of its own. Control characters,
// but for newlines and tabs, are spelled out: CSV has no way to escape them.
func csvText(text string) string {
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\ufffd"), "\ufffd")
	visible := strings.TrimLeftFunc(text, func(c rune) bool { return unicode.IsSpace(c) || !unicode.IsGraphic(c) })
	if strings.IndexAny(visible, "=+-@＝＋－＠") == 0 || strings.IndexAny(text, "\t\r") == 0 {
		text = "'" + text
	}
	return `"` + strings.ReplaceAll(console.EscapeLines(text), `"`, `""`) + `"`
}
