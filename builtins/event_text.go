package builtins

import (
	"strings"

	"probesh/internal/trace"
)

// spellCall writes an event briefly, with what its end returned: `open(path="a") = 3`.
func spellCall(e, end *trace.Event) string {
	call := e.Probe.Name
	if len(e.Args) > 0 {
		call += "(" + spellArgs(e) + ")"
	}
	if end.Retval.Kind() != trace.None {
		call += " = " + spellLabelled(end.Probe, trace.RetvalLabel, end.Retval)
	}
	return call
}

// spellWholeCall writes all that was recorded of a call: `read(fd=3) = 2 [text="hi"]`.
func spellWholeCall(s *trace.Span) string {
	call, end := s.Entry.Probe.Name+"("+spellArgs(&s.Entry)+")", &s.Return
	if end.Probe.HasRetval {
		call += " = " + spellLabelled(end.Probe, trace.RetvalLabel, end.Retval)
	}
	if len(end.Args) > 0 {
		call += " [" + spellArgs(end) + "]"
	}
	return call
}

func spellArgs(e *trace.Event) string {
	args := make([]string, len(e.Args))
	for i, v := range e.Args {
		label := e.Labels()[i]
		args[i] = label + "=" + spellLabelled(e.Probe, label, v)
	}
	return strings.Join(args, ", ")
}

func spellLabelled(p *trace.Probe, label string, v trace.Value) string {
	if name, named := p.EnumName(label, v); named {
		return name
	}
	return spellValue(v)
}

func spellValue(v trace.Value) string {
	if v.Kind() == trace.Pointer {
		return v.String()
	}
	return starlarkValue(v).String()
}
