package engine

import (
	"cmp"
	"fmt"
	"slices"

	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/keeper/wire"
)

// Name names an engine.
type Name string

// The engines, and the wish for the best that works.
const (
	Auto   Name = "auto"
	BPF    Name = "bpf"
	Ftrace Name = "ftrace"
)

// Settings are the user's choices about recording. The zero value of each is its default.
type Settings struct {
	Engine Name
	// BufferKB is the size of each CPU's buffer in the kernel. With 0 it is chosen
	// to suit the probes.
	BufferKB int
	// StringBytes and StackKB are where a string and the copy of a stack are cut.
	StringBytes, StackKB int
	// Alone leaves the children of the launched and attached processes out.
	Alone bool
	// Scheduling records context switches too.
	Scheduling bool
	// Budget is the share of the traced threads' CPU time that probesh's own choices may add, or NoBudget.
	Budget float64
}

// NoBudget is a Budget without a limit.
const NoBudget = -1

// BudgetShare returns the Budget, if there is one.
func (s Settings) BudgetShare() (share float64, isLimited bool) {
	const usual = 0.1
	return cmp.Or(s.Budget, usual), s.Budget != NoBudget
}

// Limits returns where strings and stacks are cut.
func (s Settings) Limits() recipe.Limits {
	const stringBytes, stackKB = 4096, 64
	return recipe.Limits{StringBytes: cmp.Or(s.StringBytes, stringBytes), StackKB: cmp.Or(s.StackKB, stackKB)}
}

// Check says which setting is out of range.
func (s Settings) Check() error {
	if !slices.Contains([]Name{"", Auto, BPF, Ftrace}, s.Engine) {
		return fmt.Errorf("there is no engine %q; choose auto, bpf or ftrace", s.Engine)
	}
	if s.BufferKB != 0 {
		if err := wire.CheckBufferKB(s.BufferKB); err != nil {
			return err
		}
	}
	return s.Limits().Validate()
}

// Choice is the engine that records probes in programs' code.
type Choice struct {
	Name Name
	// WhyNotBPF is set if that is ftrace.
	WhyNotBPF string
}

// CanAdd says whether a fetch can add two registers, as calls through some tables need.
func (c Choice) CanAdd() bool { return c.Name != Ftrace }

// CanSpareOthers says whether, with Settings.Alone, only the traced processes get breakpoints.
func (c Choice) CanSpareOthers() bool { return c.Name == BPF }
