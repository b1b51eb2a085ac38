// Package probe describes what to arm, in terms that need neither the binary
// nor its debug information. Package plan writes these descriptions. They name no
// engine: each engine turns them into what its part of the kernel understands.
//
// A kept session stores its plans as JSON, so fields are only ever added.
package probe

import (
	"slices"

	"probesh/internal/binary/elffile"
)

// Plan is everything that one probe puts into one file.
type Plan struct {
	// Arch is the file's architecture, which gives the registers their meaning.
	Arch elffile.Arch
	// Labels name the values of each Entry or Hit site, in order.
	Labels []string
	// RetLabels name the values of each Return site, besides its Retval.
	RetLabels []string `json:",omitempty"`
	Sites     []Site
	// Stack says how much of the stack each Entry or Hit site records.
	Stack StackDepth `json:",omitempty"`
	// Returns says that return events are wanted. A plan without it may still
	// have Return sites, to tell calls from loop passes (see Site.Repeats).
	Returns bool
	// CallSite says that its spans are those of one call instruction. A frame can have
	// only one of them open, and a Reset site ends that without a return.
	CallSite bool   `json:",omitempty"`
	Finish   Finish `json:",omitzero"`
	// OpenEnd is set if a call can end without passing one of the function's returns.
	OpenEnd *OpenEnd `json:",omitempty"`
	// Doubt, if there is one, is why the sites may stay silent although the program reaches them.
	Doubt string `json:",omitempty"`
	// Enums names the numbers of the values that are enumerations, by label. The
	// Retval's are under "$ret".
	Enums map[string]map[int64]string `json:"-"`
	// Warnings are shown once, when the probe is armed.
	Warnings []string `json:"-"`
}

// StackDepth is how much of a stack is recorded.
type StackDepth uint8

// The depths of a stack.
const (
	NoStack     StackDepth = iota
	WholeStack             // the StackWords, and a copy of the stack
	CallerStack            // only enough to find the direct caller
)

// Role is what reaching a site means.
type Role uint8

// The roles of a site.
const (
	Entry  Role = iota // a call begins
	Return             // a call ends
	Hit                // a place that is not a function's boundary
	// Reset records no event. It shows that the next hit of a site that Repeats
	// is a new call, even if an exception or a longjmp has ended the last. Without
	// a Frame, it shows that for all of the thread's calls.
	Reset
)

// Run is how the kernel gets past a site, which decides what a hit costs.
type Run uint8

// The ways past a site.
const (
	Stepped     Run = iota
	Emulated        // several times as quick
	OnNop           // which only some kernels emulate
	Trampolined     // by the kernel's return probe
	InSameTrap      // the plan's entry is on the same instruction
)

// Site is one breakpoint.
type Site struct {
	// Offset is the file offset of the probed instruction.
	Offset uint64
	// Semaphore is the file offset of a static marker's counter, or 0.
	Semaphore uint64
	Role      Role
	Run       Run `json:",omitempty"`
	// KernelReturn makes a Return site a kernel return probe. Offset is then
	// the function's entry, where the return address is still in its place.
	KernelReturn bool
	// Repeats marks an Entry site that a loop may pass again within one call.
	// A hit counts only when no call with the same frame is open.
	Repeats bool
	// Shared marks a Return site that other functions' calls reach too, such
	// as the return of a function that is tail-called. A hit counts only when
	// a call with the same frame is open.
	Shared bool
	// After, unless it is 0, makes a Return site a return point; see OpenEnd. It is the
	// file offset of the return address, which is at or a few instructions before Offset.
	After uint64 `json:",omitempty"`
	// When limits a Return site on a conditional jump to the hits after which the call ends.
	When FlagStates `json:",omitempty"`
	// Forgets marks a Reset site at which a call that is open in the frame is over.
	Forgets bool `json:",omitempty"`
	Frame   Frame
	// Args parallels Plan.Labels at an Entry or Hit site.
	Args []Fetch
	// Retval is the value that a Return site records, or nil.
	Retval *Fetch
	// Caller is the return address at an Entry or Hit site of a plan with a CallerStack.
	Caller *Operand `json:",omitempty"`
	// Saves are read at an Entry site, and kept until the call returns, for the
	// operands of kind OpSaved. Each entry of a plan has the same number of them.
	// One whose Value is nil is absent, and so is whatever is computed from it.
	Saves []Fetch `json:",omitempty"`
	// RetArgs parallels Plan.RetLabels at a Return site.
	RetArgs []Fetch `json:",omitempty"`
}

// Frame says how to compute, at a site, a number that is the same at a call's
// entry and at its return, and lower for the calls that it makes: the
// canonical frame address, Base + Offset. The zero Frame records nothing.
type Frame struct {
	// Base is a register.
	Base   *Operand `json:",omitempty"`
	Offset int64
	// Task fetches the identity of a user-level thread, such as a goroutine,
	// whose calls may move between kernel threads.
	Task *Operand `json:",omitempty"`
	// Top fetches the top of a stack that may move. It is subtracted from the
	// frame address.
	Top *Operand `json:",omitempty"`
}

// A call site's frame lies so many bytes inside that of the function which holds it.
// No function's frame is there, so the span can be told from that function's own.
const (
	TailSiteInset = 1 // for a call that is made by a jump
	CallSiteInset = 2
)

// Counts reports whether reaching a site with this role is a call or a hit.
func (r Role) Counts() bool { return r == Entry || r == Hit }

// EntriesTellingCaller lists the offsets of the entries that record each call's return address,
// before a kernel return probe hides that from stacks. One with a filter would miss some.
func (p *Plan) EntriesTellingCaller(filter Filter) (offsets []uint64) {
	for _, site := range p.Sites {
		isItsEntry := func(entry Site) bool { return entry.Role == Entry && entry.Offset == site.Offset }
		if site.KernelReturn && !filter.OnEntries() && slices.ContainsFunc(p.Sites, isItsEntry) {
			offsets = append(offsets, site.Offset)
		}
	}
	return offsets
}
