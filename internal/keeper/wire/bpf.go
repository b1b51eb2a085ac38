package wire

import "probesh/internal/keeper/bpf/recipe"

// BPFRequest asks one thing of the BPF engine, or only that it be ready to follow
// processes. The comments name the fields of the BPFReply that answer it.
type BPFRequest struct {
	// Alone is in every request. It leaves the children of traced processes out.
	Alone bool `json:",omitempty"`

	// Arm gives the kernel a set of probes: Refused. If that lists any, the others are
	// armed only with Partial.
	Arm     *recipe.Set `json:",omitempty"`
	Partial bool        `json:",omitempty"`
	// Disarm has the probes to remove, by set.
	Disarm map[int][]int `json:",omitempty"`
	// Count reads the kernel's counts: Tallies.
	Count bool `json:",omitempty"`
	// Prove fails unless a probe on the keeper's own code records.
	Prove bool `json:",omitempty"`
}

// BPFReply answers a BPFRequest.
type BPFReply struct {
	// Refused lists the probes with an instruction that the kernel cannot probe.
	Refused []int `json:",omitempty"`
	// Tallies has each set's.
	Tallies map[int]recipe.Tallies `json:",omitempty"`
}
