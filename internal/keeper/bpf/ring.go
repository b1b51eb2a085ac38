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
	roundAt     = iota * wordSize // the number of the keeper's round, from 1
	wokenAt                       // the last round in which a program woke the keeper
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
	r.state.word(roundAt).Store(1)
	return r, nil
}

// send writes a record. Its size is in a register that calls preserve, which send
// overwrites. It wakes the keeper only when the ring begins to fill up, once in a round.
//
// The round is marked after the waking. A program that is preempted in between can thus
// cause a needless wake-up, but cannot keep the others from waking the keeper.
func (r *ring) send(c *code, record, size asm.Register, noRoom label) {
	const queryUnread, mostUnread = 0, 1 << 20
	quietly, wakingIn := c.newLabel(), size
	c.emit(asm.LoadMapPtr(asm.R1, r.buffer.FD()))
	c.constant(asm.R2, queryUnread)
	c.call(asm.FnRingbufQuery)
	c.emit(asm.Add.Reg(asm.R0, size))
	c.move(asm.R3, size)
	c.constant(asm.R4, unix.BPF_RB_NO_WAKEUP)
	c.constant(wakingIn, 0)
	c.jumpIf(asm.R0, asm.JLT, min(r.size/16, mostUnread), quietly)
	c.pointTo(asm.R2, r.state)
	c.load(asm.R0, asm.R2, roundAt)
	c.load(asm.R1, asm.R2, wokenAt)
	c.jumpIfReg(asm.R1, asm.JEq, asm.R0, quietly)
	c.move(wakingIn, asm.R0)
	c.constant(asm.R4, unix.BPF_RB_FORCE_WAKEUP)
	c.place(quietly)
	c.emit(asm.LoadMapPtr(asm.R1, r.buffer.FD()))
	c.move(asm.R2, record)
	c.call(asm.FnRingbufOutput)
	c.jumpIf(asm.R0, asm.JNE, 0, noRoom)
	c.unless(wakingIn, asm.JEq, 0, func() {
		c.pointTo(asm.R2, r.state)
		c.store(asm.R2, wokenAt, wakingIn)
	})
}

// lose counts a record that had no room. It overwrites R6 and R7.
func (r *ring) lose(c *code) {
	state, last := asm.R6, asm.R7
	c.pointTo(state, r.state)
	// A plain store could put the time back, after a preemption. Whoever gets in before
	// the second try has read the clock after the first, so that time serves as well.
	for range 2 {
		c.load(last, state, lastLossAt)
		c.call(asm.FnKtimeGetNs)
		c.move(asm.R1, asm.R0)
		c.move(asm.R0, last)
		c.replace(state, lastLossAt)
	}
	c.constant(asm.R0, 0)
	c.replace(state, firstLossAt)
	c.increment(state, lostAt)
}

// beginRound makes next give the records that have been begun by now.
func (r *ring) beginRound() {
	r.state.word(roundAt).Add(1)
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
// within limit, or else one. It waits for the first, whose thread may have lost its CPU
// in the middle of it. To go on without it would give all later records a wrong time.
func finishedRun(unread []byte, limit int) (size, records int) {
	const pause = 100 * time.Microsecond
	for size < len(unread) {
		length := atomic.LoadUint32((*uint32)(unsafe.Pointer(&unread[size])))
		busy, next := length&recipe.RingBusy != 0, size+recipe.RingSpan(length)
		switch {
		case size > 0 && (busy || next > limit):
			return size, records
		case busy:
			time.Sleep(pause)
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
