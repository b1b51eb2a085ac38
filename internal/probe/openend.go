package probe

// OpenEnd describes the calls of a plan that end in code where it has no site, as after a
// jump through a pointer. They are seen at their return points instead: the instructions
// that they come back to in their callers. A call whose return point has no site gets no span.
type OpenEnd struct {
	// Why follows the function's name in a sentence: "can end by jumping to usleep".
	Why string
	// Model is what a return point records.
	Model Site

	// Entries has the functions' addresses. It is empty if their callers are not worth a
	// search, because the calls are expected to end at the plan's own sites.
	Entries []uint64 `json:"-"`
	// CalledByName says that the probed file has calls that name one of them.
	CalledByName bool `json:"-"`
	// Slow names those of the jumps' destinations that code.Callee.IsSlow accepts.
	Slow []string `json:"-"`
	// NotFirst says that the probed instruction is not the function's entry, so that a
	// call of the function need not reach it.
	NotFirst bool `json:"-"`
}

// ReturnPoints lists the return addresses that the plan has sites for, as file offsets.
func (p *Plan) ReturnPoints() (offsets []uint64) {
	for i := range p.Sites {
		if after := p.Sites[i].After; after != 0 {
			offsets = append(offsets, after)
		}
	}
	return offsets
}
