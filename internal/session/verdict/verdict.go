// Package verdict accounts for a probe that has no events. Each verdict rests on
// evidence: what the traced processes mapped, whether the breakpoints are in
// their memory, and what the kernel counted. Without evidence it is Unknown.
package verdict

import (
	"fmt"
	"path/filepath"

	"probesh/internal/engine/census"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
	"probesh/internal/trace"
	"probesh/internal/ui/render"
)

// Evidence describes a silent probe, and what the kernel counted for it.
type Evidence struct {
	// File is nil for a tracepoint.
	File    *recorder.File
	Offsets []uint64
	// ArmedAt and DisarmedAt bound the time in which it was in the kernel.
	// DisarmedAt is 0 if it still is.
	ArmedAt, DisarmedAt int64
	Everywhere          bool
	Filter              string
	// Hits counts the hits by any process, before any filter.
	Hits uint64
	// Reached says whether a process of its audience hit it; nil if not known.
	Reached *bool
	// Missed says that events were lost, which might have been its own.
	Missed bool
	// Doubt, if there is one, is why it may be silent although the program reached it.
	Doubt string
	// Inlined says whether the function has inlined copies that are not armed.
	// It is nil if that would take too long to find out.
	Inlined func() bool
}

// Machine answers the questions that only living processes can.
type Machine interface {
	// Placement says which breakpoints a process's memory has shown.
	Placement(pid int32, file wire.FileID) (wire.Placement, bool)
	// Compare finds out whether a path leads to the file, if it leads anywhere.
	Compare(path string, file *recorder.File) (same, known bool)
	// Survey describes every living process, or none if it is too late to ask.
	Survey() []procfs.Description
}

// Judge gives the verdicts of one trace.
type Judge struct {
	Census  census.Snapshot
	Machine Machine
	// WhyNoCensus says why the census cannot follow processes, if it cannot.
	WhyNoCensus string
	// Own lists probesh's own processes, which are nobody's suspects.
	Own []int32
	// Fired has the files in which a traced process has hit a probe.
	Fired map[*recorder.File]bool

	uses   map[useKey][]use
	others map[wire.FileID]strangers
	// paths has what is known of each path that was mapped with an armed file's numbers.
	paths map[pathKey]likeness
}

// Explain returns the verdict on a silent probe.
func (j *Judge) Explain(p *Evidence) trace.Verdict {
	switch {
	case p.Missed && (p.Hits > 0 || p.File == nil):
		return verdict(trace.Unknown, "events were lost, and its own may be among them; "+
			"arm fewer or quieter functions, add a filter, or raise the limits with configure()")
	case p.Filter != "" && (p.Reached != nil && *p.Reached || p.Everywhere && p.Hits > 0):
		return filtered(p)
	case p.File == nil:
		return j.tracepoint(p)
	}
	found := j.examine(p)
	if found.inPlace == nil {
		if v, ok := j.misplaced(p, found); ok {
			return v
		}
	}
	switch {
	case found.inPlace != nil && p.Doubt != "":
		return verdict(trace.Unknown, "%s", p.Doubt)
	case p.Hits > 0:
		return j.hitByOthers(p, found)
	case found.inPlace != nil:
		return neverCalled(p, found.inPlace)
	case found.unproven != nil:
		return verdict(trace.Unknown, "%s mapped %s, but %s, and was gone before its memory could be checked; "+
			"run it again, and read the trace while it lives", describe(found.unproven), p.File.Path, found.doubt)
	}
	return j.notMapped(p)
}

// Warning says what is wrong with a probe in living processes, if anything is.
func (j *Judge) Warning(p *Evidence) (trace.Verdict, bool) {
	found := j.examine(p)
	if found.inPlace != nil {
		return trace.Verdict{}, false
	}
	if v, ok := j.misplaced(p, found); ok {
		return v, true
	}
	return verdict(trace.NotMapped, "no traced process maps %s yet; the probe will be placed if one loads it",
		p.File.Path), found.unproven == nil
}

func verdict(code trace.VerdictCode, format string, args ...any) trace.Verdict {
	return trace.Verdict{Code: code, Reason: fmt.Sprintf(format, args...)}
}

func describe(image *census.Image) string { return named(image.Comm, image.PID) }

func named(comm string, pid int32) string { return fmt.Sprintf("%s (pid %d)", comm, pid) }

func filtered(p *Evidence) trace.Verdict {
	return verdict(trace.Filtered, "it was hit, and the filter %q dropped every hit; "+
		"loosen the filter, or arm without it to see the values", p.Filter)
}

func neverCalled(p *Evidence, in *census.Image) trace.Verdict {
	advice := "run a workload that calls it"
	switch {
	case p.Inlined == nil:
		advice += " (inlined copies count only with inlined=True)"
	case p.Inlined():
		advice = "the function also has inlined copies, which never pass its entry: resolve it with inlined=True"
	}
	return verdict(trace.NeverCalled, "the breakpoint was in place in %s, and was not reached; %s", describe(in), advice)
}

func (j *Judge) tracepoint(p *Evidence) trace.Verdict {
	switch {
	case p.Filter != "" && p.Reached == nil:
		return verdict(trace.Unknown, "the kernel does not say whether the filter %q dropped its hits; "+
			"arm it without the filter", p.Filter)
	case p.Everywhere:
		return verdict(trace.NeverCalled, "the tracepoint was enabled for every process, and none reached it; "+
			"run a workload that causes it")
	case len(j.audience(p)) == 0 && j.WhyNoCensus == "":
		return verdict(trace.Unknown, noProcess)
	}
	return verdict(trace.NeverCalled, "the tracepoint was enabled, and no traced process reached it; "+
		"if a kernel thread or an interrupt does the work, arm it with everywhere=True")
}

const noProcess = "no process was traced; launch() one after arming, attach() to one, or arm with everywhere=True"

// misplaced explains a probe that is in no process, where the cause is known.
func (j *Judge) misplaced(p *Evidence, found findings) (trace.Verdict, bool) {
	const rearm = "resolve() and arm() it again, then launch"
	switch {
	case p.File.Change == wire.Rewritten:
		return verdict(trace.Replaced, "%s was overwritten after it was armed; %s", p.File.Path, rearm), true
	case found.replaced.image != nil && found.replaced.older:
		return verdict(trace.Replaced, "%s still runs an older %s, which has since been replaced on disk; "+
			"restart it, with launch() after arming, or probe the old file: with --pid or pid=, "+
			"or as /proc/%d/exe if it is the program",
			describe(found.replaced.image), found.replaced.path, found.replaced.image.PID), true
	case found.replaced.image != nil:
		return verdict(trace.Replaced, "%s was rebuilt or upgraded after it was armed, and %s maps the new file; %s",
			p.File.Path, describe(found.replaced.image), rearm), true
	case found.unpatched != nil:
		return verdict(trace.NotInstalled, "%s maps %s, but the kernel did not place the breakpoint: %s",
			describe(found.unpatched), p.File.Path, found.whyUnpatched), true
	case found.namesake.image != nil && found.unproven == nil:
		return verdict(trace.NotMapped, "no traced process mapped %s, but %s mapped %s; "+
			"resolve() the function in that file, "+
			"as --pid and pid= do",
			p.File.Path, describe(found.namesake.image), found.namesake.path), true
	}
	return trace.Verdict{}, false
}

func (j *Judge) notMapped(p *Evidence) trace.Verdict {
	audience := j.audience(p)
	complete := !j.Census.TracedBlind && (!j.Census.Blind || !p.Everywhere)
	for _, image := range audience {
		complete = complete && (image.Complete || p.Everywhere)
	}
	switch {
	case j.WhyNoCensus != "":
		return verdict(trace.Unknown, "nobody hit it, and probesh cannot see what short-lived processes map (%s); "+
			"run `probesh doctor`", j.WhyNoCensus)
	case !complete:
		return verdict(trace.Unknown, "nobody hit it, and the record of what processes mapped has gaps; "+
			"run it again on a quieter machine")
	case p.Everywhere:
		return verdict(trace.NotMapped, "no process mapped %s; start the program that uses it", p.File.Path)
	case len(audience) == 0:
		return verdict(trace.NotMapped, noProcess)
	}
	traced := describe(audience[0])
	if len(audience) > 1 {
		traced += " and " + render.Plural(len(audience)-1, "other")
	}
	return verdict(trace.NotMapped, "no traced process mapped %s (traced: %s); "+
		"check that the program loads %s, and is not linked statically",
		p.File.Path, traced, filepath.Base(p.File.Path))
}
