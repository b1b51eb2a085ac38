package engine

import (
	"errors"
	"fmt"
	"strings"
)

// Refusal is the kernel's, or a source's, objection to a probe.
type Refusal struct {
	Probe *Probe
	Cause error
}

// ErrBadInstruction is the cause of a Refusal that no source could avoid.
var ErrBadInstruction = errors.New("the kernel cannot probe an instruction of this kind, such as an atomic one; " +
	"arm a caller, or a later instruction with at()")

// FilterRefusal says why the probe's filter cannot be used, and what a filter can be.
func (p *Probe) FilterRefusal(why string) error {
	return fmt.Errorf("the kernel refused the filter %q: %s; %s", p.Filter.Text, why, p.filterAdvice())
}

func (p *Probe) filterAdvice() string {
	switch {
	case p.Subject != nil:
		return "a filter compares one of its fields with a constant"
	case len(p.Info.Labels) == 0:
		return "a filter tests fetched values, so name them in args="
	}
	return fmt.Sprintf("a filter compares a fetched value (%s) with a constant", strings.Join(p.Info.Labels, ", "))
}
