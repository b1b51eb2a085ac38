package stacks

// directCaller returns the return address, if that is all that a sample has besides
// registers; see probe.CallerWords.
func (u *Unwinder) directCaller(s Sample) (address uint64, only bool) {
	if len(s.Registers) != len(u.frame.sampled)+1 {
		return 0, false
	}
	return s.Registers[len(u.frame.sampled)], true
}

// walkOnce finds the probed instruction and its caller, which are then the whole stack.
func (u *Unwinder) walkOnce(pc, returnAddress uint64) ([]*link, outcome) {
	here := u.inMappings(pc, false)
	links := u.chain.links[:0]
	if here == nil {
		return append(links, u.linkAt(nowhere, pc)), lost
	}
	links = append(links, here)
	// The step finds the frame, under which a return probe's victim is noted.
	if _, result := here.step(&u.frame); result == outermost && returnAddress == 0 {
		return links, outermost
	}
	caller := u.caller(returnAddress, true)
	if caller == nil || caller.isGuess {
		return links, lost
	}
	return append(links, caller), outermost
}
