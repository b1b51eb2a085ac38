package variables

import (
	"encoding/binary"
	"errors"
	"fmt"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/probe"
	"probesh/internal/probe/fetch"
)

// storage is how a piece of an object is held.
type storage uint8

const (
	nowhere  storage = iota
	inMemory         // at the address that its operand gives
	inWord           // in the operand itself
	inBytes          // as a constant
)

// piece is a stretch of an object that is all in one place.
type piece struct {
	storage storage
	bits    int64 // its length, or 0 for all the rest
	word
	bytes []byte
	why   error // for one that is nowhere
}

// word is an operand, or some of its bits with zeros above them.
type word struct {
	fetch.Operand
	shift, width int64 // a width of 0 means all that the shift leaves
}

func (w word) whole() bool { return w.shift == 0 && w.width == 0 }

// object is a value in the traced program.
type object struct {
	// typ is nil for a raw value, which is whatever the user reads it as.
	typ    *dwarfinfo.Type
	pieces []piece
	// offset is where the object begins in its pieces, in bits.
	offset int64
	bits   int64 // of a bit field
	// save is set for a parameter that is wanted at the return. It has the entry
	// keep a number, and returns what reads that.
	save func(probe.Fetch) fetch.Operand
}

func inMemoryAt(address fetch.Operand, t *dwarfinfo.Type) object {
	return object{typ: t, pieces: []piece{{storage: inMemory, word: word{Operand: address}}}}
}

func valued(value fetch.Operand, t *dwarfinfo.Type) object {
	return object{typ: t, pieces: []piece{{storage: inWord, word: word{Operand: value}}}}
}

var (
	errOptimisedOut = errors.New("it is optimised out here; try another line, or build with less optimisation")
	errComputed     = errors.New("the optimiser keeps it only as a calculation, which the kernel cannot do; " +
		"try another line, or build with less optimisation")
	errFloatReg = errors.New("it is in a floating-point register, which a uprobe cannot read; " +
		"fetch it where it is in memory: through a pointer, or in code built with -O0")
	errNoAddress    = errors.New("it is not in memory here, so it has no address; fetch its value")
	errImageAddress = errors.New("it is a constant address, which depends on where the file is loaded; " +
		"fetch what it points to")
)

// pieceOf returns the piece that holds the object's first bits, and where they
// begin in it.
func (o object) pieceOf(bits int64) (piece, int64, error) {
	offset := o.offset
	for _, p := range o.pieces {
		switch {
		case p.bits != 0 && offset >= p.bits:
			offset -= p.bits
		case p.storage == nowhere:
			return p, 0, p.why
		case p.bits != 0 && offset+bits > p.bits:
			return p, 0, errors.New("the optimiser has split it between several places; fetch a smaller part of it")
		default:
			return p, offset, nil
		}
	}
	return piece{}, 0, errOptimisedOut
}

// address returns where the object is in memory.
func (o object) address() (fetch.Operand, error) {
	var bits int64
	if o.typ != nil {
		bits = 8 * o.typ.Size
	}
	p, offset, err := o.pieceOf(bits)
	switch {
	case err != nil:
	case p.storage != inMemory || o.bits != 0:
		err = errNoAddress
	case o.save != nil:
		err = errors.New("it is part of a parameter, whose memory may have changed by the return; fetch it in args")
	}
	return p.Plus(offset / 8), err
}

// pointer returns the object's value, which is a whole word.
func (o object) pointer() (fetch.Operand, error) {
	if o.save != nil {
		saved, err := o.number(fetch.Word)
		return fetch.Of(saved), err
	}
	p, offset, err := o.pieceOf(64)
	switch {
	case err != nil:
		return fetch.Operand{}, err
	case p.storage == inMemory:
		return p.Plus(offset / 8).Load(), nil
	case p.storage == inBytes:
		n, err := p.constantBits(offset, 64)
		return fetch.Constant(int64(n)), err
	case offset != 0 || !p.whole():
		return fetch.Operand{}, errComputed
	}
	return p.Operand, nil
}

// number returns the fetch that reads the object as a number of type t.
func (o object) number(t probe.Type) (probe.Fetch, error) {
	now, err := o.numberNow(t)
	if err != nil || o.save == nil {
		return now, err
	}
	t.Bits, t.Shift = 0, 0 // the entry has picked those out
	return recorded(o.save(now), t, nil)
}

func (o object) numberNow(t probe.Type) (probe.Fetch, error) {
	bits := int64(8 * t.Size)
	if o.bits != 0 {
		bits = o.bits
	}
	p, offset, err := o.pieceOf(bits)
	if err != nil {
		return probe.Fetch{}, err
	}
	if n, known := p.Known(); known && p.storage == inWord {
		p.storage, p.bytes = inBytes, binary.LittleEndian.AppendUint64(nil, uint64(n))
	}
	switch p.storage {
	case inMemory:
		return p.loadBits(offset, bits, t)
	case inBytes:
		n, err := p.constantBits(offset, bits)
		if t.Kind == probe.Signed {
			n = uint64(int64(n<<(64-bits)) >> (64 - bits))
		}
		return recorded(fetch.Constant(int64(n)), t, err)
	}
	return p.selectBits(offset, bits, t)
}

func recorded(value fetch.Operand, t probe.Type, err error) (probe.Fetch, error) {
	tree, ok := value.Tree()
	switch {
	case err != nil:
		return probe.Fetch{}, err
	case !ok && value.InImage():
		return probe.Fetch{}, errImageAddress
	case !ok:
		return probe.Fetch{}, errComputed
	}
	return probe.Fetch{Value: tree, Type: t, MayFault: value.MayFault()}, nil
}

func (p piece) constantBits(offset, bits int64) (n uint64, err error) {
	if offset < 0 || offset+bits > 8*int64(len(p.bytes)) {
		return 0, errOptimisedOut
	}
	for i := range bits {
		n |= uint64(p.bytes[(offset+i)/8]>>((offset+i)%8)&1) << i
	}
	return n, nil
}

// loadBits reads a bit field through the smallest aligned unit that holds it,
// which cannot reach into another page.
func (p piece) loadBits(offset, bits int64, t probe.Type) (probe.Fetch, error) {
	if offset%8 == 0 && bits == int64(8*t.Size) {
		return recorded(p.Plus(offset/8).Load(), t, nil)
	}
	for _, aligned := range []bool{true, false} {
		for unit := int64(8); unit <= 64; unit *= 2 {
			start := offset &^ 7
			if aligned {
				start = offset &^ (unit - 1)
			}
			if offset+bits <= start+unit {
				t.Size, t.Bits, t.Shift = int(unit/8), int(bits), int(offset-start)
				return recorded(p.Plus(start/8).Load(), t, nil)
			}
		}
	}
	return probe.Fetch{}, fmt.Errorf("its %d bits lie in more than 8 bytes; fetch those bytes by their offset", bits)
}

func (w word) selectBits(offset, bits int64, t probe.Type) (probe.Fetch, error) {
	left := w.available() - offset
	switch {
	case offset < 0 || left <= 0 || offset+bits > 64:
		return probe.Fetch{}, errOptimisedOut
	case left < bits && t.Kind == probe.Signed:
		t.Kind = probe.Unsigned // its sign bit is among the zeros
	}
	shift, bits := w.shift+offset, min(bits, left)
	if shift != 0 || bits != int64(8*t.Size) {
		if t.Kind == probe.Float {
			return probe.Fetch{}, errComputed
		}
		t.Size, t.Bits, t.Shift = 1, int(bits), int(shift)
		for 8*t.Size < t.Shift+t.Bits { // the operand may be a load, which must not reach too far
			t.Size *= 2
		}
	}
	return recorded(w.Operand, t, nil)
}

func (w word) available() int64 {
	if w.width != 0 {
		return w.width
	}
	return 64 - w.shift
}
