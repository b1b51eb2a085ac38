package stacks

// RanOut says whether the last stack that was unwound went on beyond its copy.
func (u *Unwinder) RanOut() bool {
	f := &u.frame
	sp, known := f.Register(f.SP)
	return u.chain.truncated && known && len(f.top) > 0 && sp > f.sp+uint64(len(f.top))
}
