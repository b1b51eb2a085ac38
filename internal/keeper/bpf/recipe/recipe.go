// Package recipe is what the two halves of the BPF engine agree on: what a site is
// to do when it is hit, and where that puts each part of its record.
package recipe

import (
	"errors"
	"fmt"
	"slices"

	"probesh/internal/binary/elffile"
	"probesh/internal/kernel/tracefs"
	"probesh/internal/probe"
)

// Recipe is one site of a plan, without its place. Sites that do the same share one.
type Recipe struct {
	// KernelReturn runs it as the function returns, by the kernel's return probe.
	KernelReturn bool `json:",omitempty"`
	// Tracepoint, if set, is where it runs. Its sites are then in no file.
	Tracepoint *tracefs.Event `json:",omitempty"`
	// Everyone takes in the hits of every process, and not only of the traced ones.
	Everyone bool `json:",omitempty"`
	// Counts adds each hit to the probe's Tally.
	Counts bool `json:",omitempty"`
	// Quiet sends no record until the set is told to record all. Until then, its hits come as a Total.
	Quiet bool `json:",omitempty"`
	// Offset is the site's file offset, if an operand is an address in the image.
	Offset uint64 `json:",omitempty"`

	Frame probe.Frame `json:",omitzero"`
	// When, if set, makes it do nothing unless the flags are in one of these states.
	When probe.FlagStates `json:",omitempty"`
	// Caller, if set, reads the address that the function will return to.
	Caller *probe.Operand   `json:",omitempty"`
	Stack  probe.StackDepth `json:",omitempty"`
	// StackCaller is the return address in a probe.CallerStack.
	StackCaller *probe.Operand `json:",omitempty"`
	Values      []probe.Fetch  `json:",omitempty"`
	// Filter tests Values as its arguments, and the thread's id and the CPU.
	Filter *probe.Condition `json:",omitempty"`

	Hold Hold `json:",omitzero"`

	// Memo is what the site does with the values that a call keeps for its return.
	// SaveCount is how many those are, and Saves reads them.
	Memo      Memo          `json:",omitempty"`
	SaveCount int           `json:",omitempty"`
	Saves     []probe.Fetch `json:",omitempty"`
}

// Memo is a site's part in carrying values from a call's entry to its return.
type Memo uint8

// The parts that a site can have.
const (
	NoMemo    Memo = iota
	Save           // keep them
	SaveFirst      // keep them unless the call has some, as a loop may pass here again
	Recall         // use them, and let them go
	Forget         // let them go
)

// Limits bound the parts of a record that vary in size.
type Limits struct {
	StringBytes, StackKB int
}

// The largest Limits.
const (
	MaxStringBytes = 1 << 16
	MaxStackKB     = 1 << 10
)

// Validate says which limit is out of range.
func (l Limits) Validate() error {
	switch {
	case l.StringBytes < 1 || l.StringBytes > MaxStringBytes:
		return fmt.Errorf("string_bytes=%d is out of range; ask for 1 to %d", l.StringBytes, MaxStringBytes)
	case l.StackKB < 1 || l.StackKB > MaxStackKB:
		return fmt.Errorf("stack_kb=%d is out of range; ask for 1 to %d", l.StackKB, MaxStackKB)
	}
	return nil
}

// Site is a breakpoint that follows a recipe.
type Site struct {
	File      int    `json:"f"`
	Offset    uint64 `json:"o"`
	Semaphore uint64 `json:"s,omitempty"`
	// Recipe and Probe are indexes in the Set.
	Recipe int `json:"r,omitempty"`
	Probe  int `json:"p,omitempty"`
}

// Set is probes that are armed together.
type Set struct {
	// ID numbers the set within its session.
	ID      int
	Recipes []Recipe
	// Sites that share an instruction run in the order of this list.
	Sites []Site
	// FirstSite is the number that the records of Sites[0] carry. The rest follow on.
	FirstSite int
	Probes    int
	Limits    Limits
	// BufferKB is the size of the ring buffer for the records, for all CPUs together.
	BufferKB int
}

// The most that a set, and a session, can have.
const (
	MaxProbes   = 1 << 20
	MaxSites    = 1 << siteBits
	MaxBufferKB = 1 << 20
)

// CopiesStacks says whether any of the set's records hold a whole stack.
func (s *Set) CopiesStacks() bool {
	return slices.ContainsFunc(s.Recipes, func(r Recipe) bool { return r.Stack == probe.WholeStack })
}

// IsTracepoint says whether a site, which may be malformed, is on a tracepoint.
func (s *Set) IsTracepoint(site Site) bool {
	return site.Recipe >= 0 && site.Recipe < len(s.Recipes) && s.Recipes[site.Recipe].Tracepoint != nil
}

// Validate says what is malformed in a set.
func (s *Set) Validate(arch elffile.Arch) error {
	switch {
	case len(s.Sites) == 0 || s.Probes < 1 || s.Probes > MaxProbes:
		return fmt.Errorf("a set cannot have %d probes at %d sites", s.Probes, len(s.Sites))
	case s.FirstSite < 0 || s.FirstSite > MaxSites-len(s.Sites):
		return errors.New("this session has armed too many sites; start another")
	case s.BufferKB < 1 || s.BufferKB > MaxBufferKB:
		return fmt.Errorf("a buffer of %d KiB is out of range", s.BufferKB)
	}
	for _, site := range s.Sites {
		if site.Recipe < 0 || site.Recipe >= len(s.Recipes) || site.Probe < 0 || site.Probe >= s.Probes {
			return fmt.Errorf("the site at offset %#x belongs to no probe", site.Offset)
		}
	}
	for i := range s.Recipes {
		if err := s.Recipes[i].Validate(arch); err != nil {
			return err
		}
	}
	return s.Limits.Validate()
}

// Validate says what is malformed in a recipe.
func (r *Recipe) Validate(arch elffile.Arch) error {
	const mostValues = probe.MaxValues + 2 // with the result and the thread's name
	saves := r.Memo == Save || r.Memo == SaveFirst
	switch {
	case r.Memo > Forget || r.Stack > probe.CallerStack:
		return errors.New("a site is asked for something unknown")
	case r.Tracepoint != nil && !r.Tracepoint.IsValid():
		return fmt.Errorf("%q is not the name of a tracepoint", r.Tracepoint)
	case len(r.Values) > mostValues:
		return fmt.Errorf("a probe can record at most %d values at a time", probe.MaxValues)
	case r.SaveCount < 0 || r.SaveCount > probe.MaxSaves || saves && len(r.Saves) != r.SaveCount:
		return fmt.Errorf("a call can keep at most %d values for its return", probe.MaxSaves)
	}
	recalled := 0
	if r.Memo == Recall {
		recalled = r.SaveCount
	}
	var errs []error
	for _, operand := range []*probe.Operand{r.Frame.Base, r.Frame.Task, r.Frame.Top, r.Caller, r.StackCaller} {
		errs = append(errs, probe.Fetch{Value: operand, Type: probe.Type{Size: 8}}.Validate(arch, 0))
	}
	for _, fetch := range r.Values {
		errs = append(errs, fetch.Validate(arch, recalled))
	}
	for _, fetch := range r.Saves {
		errs = append(errs, fetch.Validate(arch, 0))
		if fetch.Type.Kind == probe.String {
			errs = append(errs, errors.New("only a number can be kept for a return"))
		}
	}
	return errors.Join(append(errs, r.checkFilter(), r.Hold.validate())...)
}

// checkFilter says why no program can be written for the filter. Whether it makes sense is for
// the shell to say.
func (r *Recipe) checkFilter() error {
	if r.Filter == nil {
		return nil
	}
	if err := r.Filter.Validate(); err != nil {
		return err
	}
	for c := range r.Filter.Comparisons() {
		t, known := r.TypeOf(c.Subject)
		isText := c.Against.Kind == probe.TextLiteral
		if !known || isText != (t.Kind == probe.String) || !isText && c.Op == probe.Matches {
			return errors.New("the filter does not fit the site's values")
		}
	}
	return nil
}

// TypeOf returns the type of a filter's subject, if the recipe has it.
func (r *Recipe) TypeOf(subject probe.Subject) (probe.Type, bool) {
	if subject.Source == probe.Argument && subject.Index < len(r.Values) {
		return r.Values[subject.Index].Type, true
	}
	return probe.CommonNumber, subject.Common() == probe.CommonTID || subject.Common() == probe.CommonCPU
}
