package trace

// VerdictCode is the short form of a Verdict, as scripts see it.
type VerdictCode string

// The verdicts.
const (
	Fired        VerdictCode = "fired"         // it has events
	NeverCalled  VerdictCode = "never_called"  // in place in a traced process, and not reached
	Elsewhere    VerdictCode = "elsewhere"     // only untraced processes hit it
	NotMapped    VerdictCode = "not_mapped"    // no traced process mapped the file
	Replaced     VerdictCode = "replaced"      // the process maps another inode than the armed one
	NotInstalled VerdictCode = "not_installed" // the kernel did not place the breakpoint
	Filtered     VerdictCode = "filtered"      // the filter dropped every hit
	Unknown      VerdictCode = "unknown"       // there is no evidence either way
)

// Verdict accounts for a probe's events, or for their absence.
type Verdict struct {
	Code VerdictCode
	// Reason gives the evidence, and what to do about it.
	Reason string
}

// Verdict says why the named probe has events, or has none.
func (t *Trace) Verdict(name string) Verdict {
	g, known := t.store.byName[name]
	switch {
	case known && g.events() > 0 && (!t.isPart() || t.Events(Named(name)).Len() > 0):
		return Verdict{Fired, "it has events"}
	case t.read != nil:
		return t.read.Verdict(name)
	case known && g.unrecorded > 0 && t.Unrecorded(Named(name)) == 0:
		return Verdict{Unknown, "its calls were only counted, so nothing says which " + t.partName() +
			" they fell in; arm it without events = False"}
	case known && g.unrecorded > 0:
		return Verdict{Fired, "its calls were counted"}
	case known && g.events() > 0:
		return Verdict{NeverCalled, "it fired in this trace, but not in this " + t.partName()}
	case known && g.verdict.Code != "":
		return g.verdict
	case known && t.store.judge != nil:
		g.verdict = t.store.judge(g.latest)
		return g.verdict
	case t.window.Imported:
		return Verdict{Unknown, "the text has no such event, and does not say what was armed; " +
			"record with probesh to learn why a probe is silent"}
	}
	return Verdict{Unknown, "the trace has no evidence about it"}
}

func (t *Trace) partName() string {
	if t.isFrame {
		return "frame"
	}
	return "group"
}
