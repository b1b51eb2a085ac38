package probe

import "probesh/internal/binary/elffile"

// Validate says what is malformed in a fetch that stands outside a plan, and may use so
// many values that were saved at the entry.
func (f Fetch) Validate(arch elffile.Arch, saves int) error {
	check := checker{arch: arch, saves: saves}
	check.fetch(f)
	return check.err
}
