package schema

import (
	"fmt"
	"slices"

	"probesh/internal/probe"
)

// NeedsBPFError is the refusal of a value that ftrace has no way to read.
type NeedsBPFError struct{ Label, Why string }

func (e *NeedsBPFError) Error() string {
	return fmt.Sprintf("%s needs the bpf engine, because ftrace %s", e.Label, e.Why)
}

// CheckValues refuses a plan with a value that ftrace cannot read.
func CheckValues(plan *probe.Plan) error {
	for _, site := range plan.Sites {
		labels, fetches := valuesOf(plan, &site)
		for i, fetch := range fetches {
			label := labels[i]
			if label == "" { // a helper
				label = "an index"
			}
			switch {
			case fetch.Uses(probe.OpSaved):
				return &NeedsBPFError{label, "keeps nothing from a call's entry for its return"}
			case fetch.Uses(probe.OpSum):
				return &NeedsBPFError{label, "cannot add two of the program's values"}
			case fetch.Uses(probe.OpImage) && site.KernelReturn:
				return &NeedsBPFError{label, "cannot find a global once a call has ended in a jump"}
			}
		}
	}
	return nil
}

// valuesOf returns what a site records for the user, with the labels.
func valuesOf(plan *probe.Plan, site *probe.Site) (labels []string, fetches []probe.Fetch) {
	switch {
	case site.Role != probe.Return:
		return plan.Labels, site.Args
	case site.Retval == nil:
		return nil, nil
	}
	// No field may have the name of another.
	labels = append([]string{probe.RetvalLabel}, plan.RetLabels...)
	if at := slices.Index(plan.RetLabels, probe.RetvalLabel); at >= 0 {
		labels[1+at] = "$" + probe.RetvalLabel
	}
	return labels, append([]probe.Fetch{*site.Retval}, site.RetArgs...)
}
