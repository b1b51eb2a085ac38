// Package tracefile saves traces and opens them again. The layout is given in
// docs/recordings.md. Every release must open what any earlier one wrote.
package tracefile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/zstd"

	"probesh/internal/trace"
)

const (
	magic   = "\x89PROBESH"
	version = 3

	headerSize   = len(magic) + 4
	checksumSize = 4
	// windowSize is the compressor's, and the most that a file may ask of the
	// reader's memory.
	windowSize = 1 << 20
)

var errDamaged = errors.New("the saved trace is cut short or damaged; copy it again, in binary mode, or record it anew")

// Write writes a trace in the saved form.
func Write(w io.Writer, t *trace.Trace) error {
	return seal(w, func(body *bufio.Writer) { encode(body, t) })
}

// seal compresses a body, and puts the header and the checksum around it.
func seal(w io.Writer, fill func(body *bufio.Writer)) error {
	checksum := crc32.NewIEEE()
	summed := io.MultiWriter(w, checksum)
	if _, err := summed.Write(binary.LittleEndian.AppendUint32([]byte(magic), version)); err != nil {
		return err
	}
	compressed, err := zstd.NewWriter(summed, zstd.WithWindowSize(windowSize), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	body := bufio.NewWriter(compressed)
	fill(body)
	if err := errors.Join(body.Flush(), compressed.Close()); err != nil {
		return err
	}
	return binary.Write(w, binary.LittleEndian, checksum.Sum32())
}

// isSaved reports whether a file that starts so is, or was meant to be, in the
// saved form.
func isSaved(start []byte) bool {
	n := min(len(start), len(magic))
	return n > 0 && string(start[:n]) == magic[:n]
}

// read checks a whole saved file before it believes any of it.
func read(file []byte, memoryLimit int64) (*trace.Trace, error) {
	if len(file) < headerSize+checksumSize {
		return nil, errDamaged
	}
	fileVersion := binary.LittleEndian.Uint32(file[len(magic):])
	if fileVersion > version {
		return nil, fmt.Errorf("the saved trace has format version %d, and this probesh reads up to version %d; "+
			"open it with a later probesh", fileVersion, version)
	}
	summed := file[:len(file)-checksumSize]
	if crc32.ChecksumIEEE(summed) != binary.LittleEndian.Uint32(file[len(summed):]) {
		return nil, fmt.Errorf("wrong checksum: %w", errDamaged)
	}
	body, err := zstd.NewReader(bytes.NewReader(summed[headerSize:]),
		zstd.WithDecoderMaxWindow(windowSize), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return decode(body, fileVersion, memoryLimit)
}

// Read takes what Write wrote, from memory.
func Read(file []byte, memoryLimit int64) (*trace.Trace, error) {
	if !isSaved(file) {
		return nil, errors.New("it is not a saved trace")
	}
	return read(file, memoryLimit)
}
