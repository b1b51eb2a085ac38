// Package calls makes a call count once, whichever engine saw its sites.
//
// Most sites mean what their role says. Three kinds do not: an entry that a loop
// passes again (Repeats), a return that other functions' calls reach too (Shared),
// and a return whose entry a filter dropped. Those are judged by which calls are
// open, that is, have entered and not yet returned.
package calls

import (
	"slices"

	"probesh/internal/probe"
)

// Key numbers a probe within its session.
type Key int

// Rule is how the hits of one site are judged. A kept session stores it as JSON.
type Rule struct {
	Role probe.Role
	Run  probe.Run `json:",omitempty"`
	// Opens says that the site's calls must be remembered until they return,
	// and Repeats that a call that is already open is not a new one.
	Opens, Repeats bool `json:",omitempty"`
	// Closes says that the site ends a remembered call, and OnlyOpen that it
	// means nothing if there is none.
	Closes, OnlyOpen bool `json:",omitempty"`
	// Forgets says that a call that is still open in this frame will never return.
	Forgets bool `json:",omitempty"`
	// InCaller marks a return point; see probe.OpenEnd. The call's return address is gone by then.
	InCaller bool `json:",omitempty"`
}

// Rules returns the rule of each site of a plan. filtersEntries says that a filter
// may drop some of its entries.
func Rules(plan *probe.Plan, filtersEntries bool) []Rule {
	isAmbiguous := func(site probe.Site) bool { return site.Repeats || site.Shared }
	remember := filtersEntries && plan.Returns || plan.OpenEnd != nil || slices.ContainsFunc(plan.Sites, isAmbiguous)
	rules := make([]Rule, len(plan.Sites))
	for i, site := range plan.Sites {
		rule := Rule{Role: site.Role, Run: site.Run, Forgets: site.Forgets || plan.CallSite && site.Role != probe.Return}
		switch site.Role {
		case probe.Entry:
			rule.Opens, rule.Repeats = remember, site.Repeats
			// An earlier call may have ended unseen, and would make this one end twice.
			rule.Forgets = rule.Forgets || plan.OpenEnd != nil && !site.Repeats
		case probe.Return:
			rule.Closes, rule.OnlyOpen = remember, site.Shared || filtersEntries
			rule.InCaller = site.After != 0
		}
		rules[i] = rule
	}
	return rules
}

// NeedsOpenCalls says whether a hit must go through Open.Admit.
func (r *Rule) NeedsOpenCalls() bool { return r.Opens || r.Closes || r.Role == probe.Reset }
