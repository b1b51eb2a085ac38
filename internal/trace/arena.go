package trace

const (
	firstBlockSize = 256
	maxBlockSize   = 1 << 20
)

// valuesRef finds an event's values in an arena: the block, counted from 1, in
// the high half, and the offset in the low. It is 0 for no values.
type valuesRef uint64

// arena holds the packed values of all events. Packing makes a small number
// three bytes, and keeps strings out of the garbage collector's sight.
type arena struct {
	blocks  [][]byte
	scratch []byte
	bytes   int64
}

func (a *arena) add(values []Value) valuesRef {
	a.scratch = AppendValues(a.scratch[:0], values)
	last := len(a.blocks) - 1
	if last < 0 || cap(a.blocks[last])-len(a.blocks[last]) < len(a.scratch) {
		size := max(firstBlockSize, min(int(a.bytes), maxBlockSize), len(a.scratch))
		a.blocks = append(a.blocks, make([]byte, 0, size))
		a.bytes += int64(size)
		last++
	}
	ref := valuesRef(last+1)<<32 | valuesRef(len(a.blocks[last]))
	a.blocks[last] = append(a.blocks[last], a.scratch...)
	return ref
}

// get appends the values at ref to dst.
func (a *arena) get(dst []Value, ref valuesRef) []Value {
	if ref != 0 {
		dst, _ = UnpackValues(dst, a.blocks[ref>>32-1][uint32(ref):]) // add packed them, so they are well formed
	}
	return dst
}
