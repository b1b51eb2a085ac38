package symbols

import "debug/elf"

// Linkage is what the symbol tables say of who can call a function.
type Linkage struct {
	// Local says that only this file's own code can. A static function is local,
	// and so is one that is hidden, or that link-time optimisation has made private.
	Local bool
	// Unit is the source file of a static function, if the symbols give it.
	Unit string
}

// LinkageAt returns the linkage of the function whose symbol holds addr.
func (b *Binary) LinkageAt(addr uint64) (linkage Linkage) {
	var unreadable error // then nothing is known
	defer b.File.Guard(&unreadable)()
	c := b.known.Load()
	parts := c.parts(addr)
	if parts == nil {
		return Linkage{}
	}
	for r := range c.byAddress().at(parts[0].Start) {
		if r.sym().Bind != elf.STB_LOCAL {
			return Linkage{}
		}
		linkage = Linkage{Local: true, Unit: r.unit().name}
	}
	return linkage
}
