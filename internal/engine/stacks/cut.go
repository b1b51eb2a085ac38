package stacks

// RanOut says whether the last stack that was unwound went on beyond its copy.
func (u *Unwinder) RanOut() bool {
	const largestFrame = 1 << 20 // what is farther off is another stack
	f := &u.frame
	sp, known := f.Register(f.SP)
	return u.chain.truncated && known && len(f.top.bytes) > 0 && sp-f.top.end()-1 < largestFrame
}
