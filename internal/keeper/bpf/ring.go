package bpf

import (
	"errors"
	"math/bits"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"

	"probesh/internal/keeper/bpf/delta"
	"probesh/internal/keeper/bpf/recipe"
)

// ring is a buffer that all CPUs write records to. The keeper passes its bytes on as
// they lie, which the library's reader of one record at a time would not allow.
type ring struct {
	owner
	buffer *ebpf.Map
	size   int
	// consumed and produced count the bytes that have been read and reserved.
	consumed, produced *atomic.Uint64
	// data is mapped twice in a row, so that nothing wraps around.
	data  []byte
	state shared
	// These count bytes too: those that next has given, those that it knows to be whole
	// records, and those that the round takes in.
	given, finished, roundEnd uint64
	images                    delta.Images
}

// The words of a ring's state.
const (
	wokenAt     = iota * wordSize // 1 once a program has woken the keeper
	lostAt                        // how many records had no room
	firstLossAt                   // the times of the first and the last of those
	lastLossAt
	ringStateSize
)

// ringSize rounds up to what the kernel takes: a power of two, and whole pages.
func ringSize(kb int) int { return max(1<<bits.Len(uint(kb<<10-1)), os.Getpagesize()) }

func newRing(size int) (*ring, error) {
	page := os.Getpagesize()
	r := &ring{size: size}
	r.buffer = r.newMap(ebpf.MapSpec{Name: "ring", Type: ebpf.RingBuf, MaxEntries: uint32(size)})
	r.state = r.newShared("losses", ringStateSize)
	consumer := r.mmap(r.buffer, 0, page, unix.PROT_READ|unix.PROT_WRITE)
	producer := r.mmap(r.buffer, page, page+2*size, unix.PROT_READ)
	if r.err != nil {
		return nil, errors.Join(r.err, r.close())
	}
	r.consumed, r.produced, r.data = wordAt(consumer, 0), wordAt(producer, 0), producer[page:]
	return r, nil
}

// send writes a record, of the size in a register that calls preserve. It wakes the
// keeper only when the ring begins to fill up, and then once.
func (r *ring) send(c *code, record, size asm.Register, noRoom label) {
	const queryUnread, mostUnread = 0, 1 << 20
	quietly := c.newLabel()
	c.emit(asm.LoadMapPtr(asm.R1, r.buffer.FD()))
	c.constant(asm.R2, queryUnread)
	c.call(asm.FnRingbufQuery)
	c.emit(asm.Add.Reg(asm.R0, size))
	c.constant(asm.R4, unix.BPF_RB_NO_WAKEUP)
	c.jumpIf(asm.R0, asm.JLT, min(r.size/16, mostUnread), quietly)
	c.pointTo(asm.R2, r.state)
	c.load(asm.R1, asm.R2, wokenAt)
	c.jumpIf(asm.R1, asm.JNE, 0, quietly)
	c.storeConstant(asm.R2, wokenAt, 1, asm.DWord)
	c.constant(asm.R4, unix.BPF_RB_FORCE_WAKEUP)
	c.place(quietly)
	c.emit(asm.LoadMapPtr(asm.R1, r.buffer.FD()))
	c.move(asm.R2, record)
	c.move(asm.R3, size)
	c.call(asm.FnRingbufOutput)
	c.jumpIf(asm.R0, asm.JNE, 0, noRoom)
}

// lose counts a record that had no room.
func (r *ring) lose(c *code) {
	c.call(asm.FnKtimeGetNs)
	c.pointTo(asm.R6, r.state)
	c.store(asm.R6, lastLossAt, asm.R0)
	c.load(asm.R1, asm.R6, firstLossAt)
	c.unless(asm.R1, asm.JNE, 0, func() { c.store(asm.R6, firstLossAt, asm.R0) })
	// A failed record wakes nobody, though it may have set the word that says so.
	c.storeConstant(asm.R6, wokenAt, 0, asm.DWord)
	c.increment(asm.R6, lostAt)
}

// beginRound makes next give the records that have been begun by now.
func (r *ring) beginRound() {
	r.state.word(wokenAt).Store(0)
	r.roundEnd = r.produced.Load()
}

// next returns the round's next bytes, and frees those that it returned before. They are
// whole records, or a part of one that is longer than room. Large records are packed
// into room; other bytes are returned where they lie.
func (r *ring) next(room []byte) []byte {
	// A run is worth the copying if this is the least mean size of its records.
	const worthPacking = delta.MinSize / 4
	packed := room[:0]
	for r.given == r.finished && len(packed) < len(room)/2 {
		r.consumed.Store(r.given)
		left := len(room) - len(packed)
		limit := left - left/delta.MinSize*delta.Growth
		size, records := finishedRun(r.between(r.given, r.roundEnd), limit)
		r.finished += uint64(size)
		if size == 0 || size > limit || size/records < worthPacking {
			break
		}
		packed = r.images.Pack(packed, r.between(r.given, r.finished))
		r.given = r.finished
	}
	if len(packed) > 0 {
		return packed
	}
	data := r.between(r.given, min(r.finished, r.given+uint64(len(room))))
	r.given += uint64(len(data))
	return data
}

func (r *ring) between(from, to uint64) []byte { return r.data[from%uint64(r.size):][:to-from] }

// finishedRun measures the finished records at the start of unread: as many as fit
// within limit, or else one. It waits a while for the first, whose thread may have lost
// its CPU in the middle of it.
func finishedRun(unread []byte, limit int) (size, records int) {
	const pause, pauses = 100 * time.Microsecond, 5000
	for waited := 0; size < len(unread) && waited < pauses; {
		length := atomic.LoadUint32((*uint32)(unsafe.Pointer(&unread[size])))
		busy, next := length&recipe.RingBusy != 0, size+recipe.RingSpan(length)
		switch {
		case size > 0 && (busy || next > limit):
			return size, records
		case busy:
			time.Sleep(pause)
			waited++
		default:
			size, records = next, records+1
		}
	}
	return size, records
}

// takeLoss returns the loss since it was last called.
func (r *ring) takeLoss() recipe.Loss {
	loss := recipe.Loss{Records: r.state.word(lostAt).Swap(0)}
	if loss.Records == 0 {
		return loss
	}
	loss.From = int64(r.state.word(firstLossAt).Swap(0))
	loss.To = int64(r.state.word(lastLossAt).Load())
	if loss.From == 0 || loss.From > loss.To { // a record was being lost as we last looked
		loss.From = loss.To
	}
	return loss
}
