package stacks

// Follow takes the return addresses that a probe has read for itself, innermost first, for
// the stack that was unwound last. whole says that they end with the outermost frame.
func (u *Unwinder) Follow(addresses []uint64, whole bool, process Process) {
	if u.masks == nil {
		u.setArch(u.modules.library.Files().Arch())
	}
	u.enter(process, 0) // only generated code depends on the time
	links := u.chain.links[:0]
	for _, address := range addresses {
		found := u.inMappings(address, true)
		if found == nil {
			break
		}
		links = append(links, found)
	}
	u.chain = Chain{links: links, truncated: !whole || len(links) < len(addresses)}
}
