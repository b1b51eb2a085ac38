package trace

import "unsafe"

// Columns are cut into chunks so that a large trace grows without being copied,
// which would briefly need twice its memory.
const (
	chunkShift = 14
	chunkRows  = 1 << chunkShift
	chunkMask  = chunkRows - 1
	// firstRows is the size at which the first chunk starts. A script that
	// follows a program live reads thousands of tiny traces.
	firstRows = 16

	kindBits = 2
)

// row is one event, across the columns.
type row struct {
	time   int64
	frame  int64
	values valuesRef
	source source
	thread ThreadID
	stack  StackID
	cpu    uint16
}

// source packs an event's probe and kind.
type source uint32

func sourceOf(p ProbeID, k Kind) source { return source(p)<<kindBits | source(k) }
func (s source) probe() ProbeID         { return ProbeID(s >> kindBits) }
func (s source) kind() Kind             { return Kind(s & (1<<kindBits - 1)) }

type chunk struct {
	time   []int64
	source []source
	thread []ThreadID
	cpu    []uint16
	// Most traces lack some of these, so each is nil while it is all zeros.
	frame  []int64
	values []valuesRef
	stack  []StackID
}

// columns holds rows. It has no pointer for each row, so the garbage collector
// has next to nothing to scan.
type columns struct {
	chunks   []chunk
	len, cap int
	bytes    int64
}

// extend adds a row, to be filled by set.
func (c *columns) extend() {
	if c.len == c.cap {
		c.grow()
	}
	c.len++
}

func (c *columns) grow() {
	if c.cap&chunkMask == 0 {
		c.chunks = append(c.chunks, chunk{})
	}
	last := &c.chunks[len(c.chunks)-1]
	rows := min(max(firstRows, 2*c.cap), chunkRows)
	c.cap += rows - len(last.time)
	c.bytes += resize(&last.time, rows) + resize(&last.source, rows) +
		resize(&last.thread, rows) + resize(&last.cpu, rows) +
		resizeIfUsed(&last.frame, rows) + resizeIfUsed(&last.values, rows) + resizeIfUsed(&last.stack, rows)
}

// resize lengthens a column, and returns the number of bytes added.
func resize[T any](column *[]T, rows int) int64 {
	longer := make([]T, rows)
	added := rows - copy(longer, *column)
	*column = longer
	return int64(added) * int64(unsafe.Sizeof(longer[0]))
}

func resizeIfUsed[T any](column *[]T, rows int) int64 {
	if *column == nil {
		return 0
	}
	return resize(column, rows)
}

func (c *columns) set(i int, r *row) {
	k, i := c.locate(i)
	k.time[i], k.source[i], k.thread[i], k.cpu[i] = r.time, r.source, r.thread, r.cpu
	if r.frame != 0 || k.frame != nil {
		c.bytes += setOptional(&k.frame, len(k.time), i, r.frame)
	}
	if r.values != 0 || k.values != nil {
		c.bytes += setOptional(&k.values, len(k.time), i, r.values)
	}
	if r.stack != 0 || k.stack != nil {
		c.bytes += setOptional(&k.stack, len(k.time), i, r.stack)
	}
}

func setOptional[T any](column *[]T, rows, i int, v T) (bytesAdded int64) {
	if *column == nil {
		bytesAdded = resize(column, rows)
	}
	(*column)[i] = v
	return bytesAdded
}

func optional[T any](column []T, i int) (v T) {
	if column != nil {
		v = column[i]
	}
	return v
}

func (c *columns) locate(i int) (*chunk, int) { return &c.chunks[i>>chunkShift], i & chunkMask }

func (c *columns) row(i int) row {
	k, i := c.locate(i)
	return row{
		time: k.time[i], source: k.source[i], thread: k.thread[i], cpu: k.cpu[i],
		frame: optional(k.frame, i), values: optional(k.values, i), stack: optional(k.stack, i),
	}
}

func (c *columns) time(i int) int64      { return c.chunks[i>>chunkShift].time[i&chunkMask] }
func (c *columns) source(i int) source   { return c.chunks[i>>chunkShift].source[i&chunkMask] }
func (c *columns) thread(i int) ThreadID { return c.chunks[i>>chunkShift].thread[i&chunkMask] }

// merge inserts rows, which are in time order, each after those already there
// that are no later. It moves only the rows that follow the first insertion.
func (c *columns) merge(rows []row) {
	from := c.len - 1
	for range rows {
		c.extend()
	}
	for to := c.len - 1; len(rows) > 0; to-- {
		next := rows[len(rows)-1]
		if from >= 0 && c.time(from) > next.time {
			next = c.row(from)
			from--
		} else {
			rows = rows[:len(rows)-1]
		}
		c.set(to, &next)
	}
}
