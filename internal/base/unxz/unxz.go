// Package unxz decompresses xz streams that nobody vouches for.
package unxz

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/ulikunitz/xz"
)

// NewReader is xz.NewReader, but first checks the size of the dictionary in the
// first block's header, which the decoder allocates without question.
func NewReader(packed io.Reader) (io.Reader, error) {
	const streamHeader, longestBlockHeader, sixtyFourMiB = 12, 32, 28
	in := bufio.NewReader(packed)
	start, _ := in.Peek(streamHeader + longestBlockHeader) // the decoder reports a stream that is too short
	lzma2 := []byte{0x21, 1}                               // the filter's id, and the size of its properties
	_, size, _ := bytes.Cut(start[min(len(start), streamHeader):], lzma2)
	if len(size) > 0 && size[0] > sixtyFourMiB {
		return nil, errors.New("it asks for more memory than xz ever uses")
	}
	return xz.NewReader(in)
}
