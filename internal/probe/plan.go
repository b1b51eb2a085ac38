// Package probe describes what to arm, in terms that need neither the binary
// nor its debug information. Package plan writes these descriptions, and the
// session gives them to the kernel and decodes the records by them.
//
// A kept session stores its plans as JSON, so fields are only ever added.
package probe

// Plan is everything that one probe puts into one file.
type Plan struct {
	// Labels name the values of each Entry or Hit site, in order.
	Labels []string
	Sites  []Site
	// Returns says that return events are wanted. A plan without it may still
	// have Return sites, to tell calls from loop passes (see Site.Repeats).
	Returns bool
	// Warnings are shown once, when the probe is armed.
	Warnings []string `json:"-"`
}

// Role is what reaching a site means.
type Role uint8

// The roles of a site.
const (
	Entry  Role = iota // a call begins
	Return             // a call ends
	Hit                // a place that is not a function's boundary
	// Reset records no event. It shows that the next hit of a site that Repeats
	// is a new call, even if an exception or a longjmp has ended the last.
	Reset
)

// Site is one breakpoint.
type Site struct {
	// Offset is the file offset of the probed instruction.
	Offset uint64
	// Semaphore is the file offset of a static marker's counter, or 0.
	Semaphore uint64
	Role      Role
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
	Frame  Frame
	// Args parallels Plan.Labels at an Entry or Hit site.
	Args []Fetch
	// Retval is the value that a Return site records, or nil.
	Retval *Fetch
}

// Frame says how to compute, at a site, a number that is the same at a call's
// entry and at its return, and lower for the calls that it makes: the
// canonical frame address, Base + Offset. The zero Frame records nothing.
type Frame struct {
	// Base is a register, as the kernel spells it: "%sp", "%bp", "%x29".
	Base   string
	Offset int64
	// Task fetches the identity of a user-level thread, such as a goroutine,
	// whose calls may move between kernel threads.
	Task string `json:",omitempty"`
	// Top fetches the top of a stack that may move. It is subtracted from the
	// frame address.
	Top string `json:",omitempty"`
}

// Counts reports whether reaching a site with this role is a call or a hit.
func (r Role) Counts() bool { return r == Entry || r == Hit }
