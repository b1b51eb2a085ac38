package session

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"probesh/internal/base/note"
	"probesh/internal/ui/console"
)

// omissions are the subjects that an Arm with Partial has left out.
type omissions struct {
	allowed bool
	errs    []error
}

// note returns the error that ends the call, or nil if the call goes on.
func (o *omissions) note(name string, cause error) error {
	err := cause
	if !strings.HasPrefix(cause.Error(), "cannot arm ") {
		err = fmt.Errorf("cannot arm %s: %w", name, cause)
	}
	if !o.allowed {
		return err
	}
	o.errs = append(o.errs, err)
	return nil
}

// fatal is the error for a call that has no subject left.
func (o *omissions) fatal() error {
	if len(o.errs) == 0 {
		return errors.New("there is nothing to arm: the list is empty; " +
			"check the pattern that was given to functions()")
	}
	return o.errs[0]
}

func warnOfPlans(out *console.Console, probes []*Probe, left *omissions) {
	var warnings []string
	for _, err := range left.errs {
		warnings = append(warnings, "left out: "+err.Error())
	}
	for _, p := range probes {
		if p.Plan != nil {
			warnings = append(warnings, p.Plan.Warnings...)
		}
		if p.isPair() && !p.Info.Returns && !p.Info.CountOnly {
			warnings = append(warnings, p.Info.Name+" is armed without ret=True, so it has its starts and no spans")
		}
	}
	out.WarnOfEach(note.Arming, slices.Compact(warnings))
}
