// Package wire is the protocol between the shell and its keeper. All of it
// passes over one pair of byte streams, so that it can cross sudo or ssh.
//
// A frame is a length (4 bytes, little-endian), a Kind (1 byte) and that many
// bytes of body. The keeper begins with a Greeting. The shell then sends
// Requests, without having to wait between them, and each Reply has the id of its
// request. The keeper also sends data whenever it has some, in rounds that end
// with a watermark.
//
// The keeper sends no more than Window frames of data that the shell has not yet
// taken. So the shell can always read on to the next reply, however busy it is.
package wire

import (
	"encoding/binary"
	"fmt"
	"io"
	"sync"
)

// KeeperArg is the hidden argument that makes the probesh binary a keeper.
const KeeperArg = "__keeper"

// Kind is the kind of a frame.
type Kind uint8

// The kinds of frame.
const (
	KindRequest  Kind = iota + 1 // a Request
	KindReply                    // a Reply
	KindPages                    // Pages
	KindSideband                 // records for sideband.Decode
	// KindWatermark is a time (8 bytes): all data from before it has been sent.
	KindWatermark
	// KindFault is a message: the keeper could not go on reading events.
	KindFault
	KindGreeting // a Greeting, as JSON
	// KindCredit has no body. It says that the shell has taken CreditFrames more
	// frames of data.
	KindCredit
	// KindFarewell has no body. A shell sends it before it ends the keeper's input, and
	// one that does not has been killed.
	KindFarewell
)

const (
	// Window is how many frames of data may be on their way: 64 MiB at most, which
	// rides out a pause such as loading a file's symbols for a stack.
	Window = 512
	// CreditFrames is how many frames one KindCredit stands for.
	CreditFrames = Window / 4
)

// IsData says whether frames of this kind count against the Window.
func (k Kind) IsData() bool { return k == KindPages || k == KindSideband || k == KindWatermark }

// limit is the size of the largest body that a frame of this kind may have.
func (k Kind) limit() uint32 {
	if k.IsData() {
		return pagesHeaderSize + MaxPages
	}
	if k == KindRequest {
		return maxRequest
	}
	return maxReply
}

const (
	headerSize = 5
	// A request may define a million sites. A reply comes from a machine that need not
	// be trusted, and the largest describes each of its processes.
	maxRequest = 256 << 20
	maxReply   = 64 << 20
)

// Writer writes whole frames, from any number of goroutines.
type Writer struct {
	mu  sync.Mutex
	out io.Writer
}

// NewWriter writes frames to out.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// Write sends one frame.
func (w *Writer) Write(kind Kind, body []byte) error { return w.write(kind, nil, body) }

// write sends a frame whose body is head and then bulk, without copying bulk.
func (w *Writer) write(kind Kind, head, bulk []byte) error {
	frame := binary.LittleEndian.AppendUint32(make([]byte, 0, headerSize+len(head)), uint32(len(head)+len(bulk)))
	frame = append(append(frame, byte(kind)), head...)
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.out.Write(frame)
	if err == nil && len(bulk) > 0 {
		_, err = w.out.Write(bulk)
	}
	return err
}

// Read reads one frame, whose body goes into the slice that buffer returns. It
// gives io.EOF if the stream ends between frames.
func Read(in io.Reader, buffer func(kind Kind, size int) []byte) (Kind, []byte, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return 0, nil, err
	}
	kind, size := Kind(header[4]), binary.LittleEndian.Uint32(header[:])
	if kind < KindRequest || kind > KindFarewell || size > kind.limit() {
		return 0, nil, fmt.Errorf("the stream holds %q where a frame should begin", header)
	}
	body := buffer(kind, int(size))
	_, err := io.ReadFull(in, body)
	return kind, body, err
}
