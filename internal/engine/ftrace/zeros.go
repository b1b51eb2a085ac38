package ftrace

import (
	"probesh/internal/engine/census"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/kernel/tracefs"
)

// The kernel gives 0 for a number that it cannot read, and does not mark it. So a 0 that
// was read through a pointer counts only with evidence that its page could be read.

// isDoubtfulZero reports whether a value is such a 0, without that evidence.
func (v *value) isDoubtfulZero(record []byte, image *census.Image) bool {
	if len(v.pointers) == 0 || v.Field.Storage != tracefs.Scalar ||
		!isZeros(record[v.Field.Offset:][:v.Field.Size]) {
		return false
	}
	const page = 4096
	address := v.pointers[0].read(record) + uint64(v.displacement)
	for at, b := range record[v.preceding.offset:][:v.preceding.size] {
		if b != 0 && (address-schema.BytesAround+uint64(at))/page == address/page {
			return false
		}
	}
	return !image.IsLasting(address)
}
