package link

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"
	"github.com/xtaci/smux"
)

const (
	// maxMessage bounds a message, both as it travels and once it is inflated.
	maxMessage = 8 << 20
	// Chunk is how many bytes of a file or a stream go into one message.
	Chunk = 256 << 10
)

// ErrTooLarge is the error for a message that is not sent because of its size.
var ErrTooLarge = fmt.Errorf("it is more than the %d MB that can pass between the machines at once", maxMessage>>20)

var errHungUp = errors.New("the other machine gave the request up")

// The options below are constants, so neither constructor can fail.
var (
	deflater = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest),
			zstd.WithWindowSize(Chunk), zstd.WithEncoderConcurrency(2))
		return encoder
	})
	inflater = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxMessage))
		return decoder
	})
)

// stream carries the messages of one conversation. A message is a length (4
// bytes, little-endian), and a value in gob's encoding, compressed with zstd.
type stream struct {
	link    *Link
	raw     *smux.Stream
	sending sync.Mutex
	closed  atomic.Bool
}

func encode(value any) ([]byte, error) {
	var plain bytes.Buffer
	if err := gob.NewEncoder(&plain).Encode(value); err != nil {
		return nil, err
	}
	message := deflater().EncodeAll(plain.Bytes(), make([]byte, 4))
	if max(plain.Len(), len(message)) > maxMessage {
		return nil, ErrTooLarge
	}
	binary.LittleEndian.PutUint32(message, uint32(len(message)-4))
	return message, nil
}

// decode reads one message. One that breaks the format gives ErrGarbled.
func decode(in io.Reader, value any) error {
	var size uint32
	if err := binary.Read(in, binary.LittleEndian, &size); err != nil {
		return err
	}
	if size > maxMessage {
		return ErrGarbled
	}
	packed := make([]byte, size)
	if _, err := io.ReadFull(in, packed); err != nil {
		return err
	}
	plain, err := inflater().DecodeAll(packed, nil)
	if err != nil || gob.NewDecoder(bytes.NewReader(plain)).Decode(value) != nil {
		return ErrGarbled
	}
	return nil
}

func (s *stream) send(value any) error {
	message, err := encode(value)
	if err != nil {
		return err
	}
	s.sending.Lock()
	defer s.sending.Unlock()
	_, err = s.raw.Write(message)
	return s.explain(err)
}

func (s *stream) receive(value any) error { return s.explain(decode(s.raw, value)) }

// explain returns the error for a failed transfer. The multiplexer's own errors
// do not tell the end of a stream from the end of the link.
func (s *stream) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrGarbled):
		s.link.end(ErrGarbled)
	case s.closed.Load():
		return errHungUp
	}
	return s.link.lost()
}

// close abandons the stream. It does not wait for the other end to hear of that.
func (s *stream) close() {
	if !s.closed.Swap(true) {
		go func() { _ = s.raw.Close() }()
	}
}
