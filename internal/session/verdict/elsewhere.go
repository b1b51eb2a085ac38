package verdict

import (
	"fmt"
	"slices"

	"probesh/internal/engine/census"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
	"probesh/internal/trace"
	"probesh/internal/ui/render"
)

// strangers are the processes that map a file and are not traced.
type strangers struct {
	names []string
	// handover names a launched program, and the older process that it seems to
	// have passed its work to.
	handover string
	// none says that there is evidence that no such process existed.
	none bool
}

// hitByOthers explains a probe that the kernel counted hits for.
func (j *Judge) hitByOthers(p *Evidence, found findings) trace.Verdict {
	others := j.strangersOf(p.File)
	mayHaveHit := found.inPlace != nil || found.unproven != nil
	switch {
	case p.Filter != "" && p.Reached == nil && mayHaveHit && others.none:
		return filtered(p)
	case p.Everywhere || others.none:
		return verdict(trace.Unknown, "the kernel counted %s that only a traced process can have made, but recorded none; "+
			"run it again, and check that nothing else changes probesh's tracefs instance", render.Plural(p.Hits, "hit"))
	case p.Filter != "" && p.Reached == nil && mayHaveHit:
		return verdict(trace.Unknown, "it was hit, either by other processes or with values that the filter %q dropped; "+
			"arm it without the filter", p.Filter)
	case others.handover != "":
		return verdict(trace.Elsewhere, "only processes that are not traced hit it (mapped by %s): %s, "+
			"as a single-instance program does; "+
			"stop that one first, with stop_scope(), then launch again", list(others.names), others.handover)
	}
	reason := "only processes that are not traced hit it"
	if len(others.names) > 0 {
		reason += " (mapped by " + list(others.names) + ")"
	}
	if found.inPlace != nil {
		reason += ", and " + describe(found.inPlace) + " had the breakpoint but did not reach it"
	}
	return verdict(trace.Elsewhere, "%s; attach() to the process that you want, or arm with everywhere=True", reason)
}

func list(names []string) string { return render.Some(names, 4) }

func (j *Judge) strangersOf(file *recorder.File) strangers {
	if known, ok := j.others[file.ID()]; ok {
		return known
	}
	var found strangers
	skip := map[int32]bool{}
	for _, pid := range j.Own {
		skip[pid] = true
	}
	for _, image := range j.Census.Images {
		skip[image.PID] = skip[image.PID] || image.Traced()
	}
	living := map[int32]*procfs.Description{}
	survey := j.Machine.Survey()
	for i := range survey {
		living[survey[i].PID] = &survey[i]
	}
	for _, process := range slices.Backward(survey) { // the newest are the likeliest
		hasFile := slices.ContainsFunc(process.Code, func(m procfs.Mapping) bool { return m.File == file.Mapped })
		if skip[process.PID] || !hasFile {
			continue
		}
		skip[process.PID], found.names = true, append(found.names, named(process.Comm, process.PID))
		if found.handover == "" {
			found.handover = j.handover(process.PID, living)
		}
	}
	for _, image := range j.Census.Images {
		hasFile := slices.ContainsFunc(image.Mappings, func(m census.Mapping) bool { return m.File == file.Mapped })
		if !skip[image.PID] && hasFile {
			skip[image.PID], found.names = true, append(found.names, describe(&image))
		}
	}
	found.none = len(found.names) == 0 && survey != nil && !j.Census.Blind && j.WhyNoCensus == "" &&
		!slices.ContainsFunc(j.Census.Images, func(image census.Image) bool { return image.Ended != 0 && !image.Complete })
	if j.others == nil {
		j.others = map[wire.FileID]strangers{}
	}
	j.others[file.ID()] = found
	return found
}

// handover looks, among a process and its ancestors, for another instance of a
// program that was launched and has exited. The ancestors of probesh itself,
// such as the user's shell, do not count.
func (j *Judge) handover(pid int32, living map[int32]*procfs.Description) string {
	ours := map[int32]bool{}
	for _, own := range j.Own {
		for p := living[own]; p != nil && !ours[p.PID]; p = living[p.Parent] {
			ours[p.PID] = true
		}
	}
	for p := living[pid]; p != nil && !ours[p.PID]; p = living[p.Parent] {
		ours[p.PID] = true
		for i := range j.Census.Images {
			if image := &j.Census.Images[i]; image.PID == image.Launch && image.Comm == p.Comm && living[image.PID] == nil {
				return fmt.Sprintf("%s exited, and seems to have handed over to the older %s",
					describe(image), named(p.Comm, p.PID))
			}
		}
	}
	return ""
}
