package leb128_test

import (
	"encoding/binary"
	"math"
	"strings"
	"testing"

	"probesh/internal/base/leb128"
)

func TestNumbers(t *testing.T) {
	for _, c := range []struct {
		data     string
		unsigned uint64
		signed   int64
		size     int
	}{
		{"\x02\xff", 2, 2, 1},
		{"\x7e", 126, -2, 1},
		{"\xff\x00", 127, 127, 2},
		{"\x80\x7f", 16256, -128, 2},
		{strings.Repeat("\x80", 9) + "\x7f", 1 << 63, math.MinInt64, 10},
		{"\x85" + strings.Repeat("\x80", 11) + "\x00", 5, 5, 13},
		{"\x80\x80", 0, 0, 0},
		{"", 0, 0, 0},
	} {
		unsigned, size := leb128.Unsigned([]byte(c.data))
		signed, signedSize := leb128.Signed([]byte(c.data))
		if unsigned != c.unsigned || signed != c.signed || size != c.size || signedSize != c.size {
			t.Errorf("%q is %d in %d bytes, or %d in %d", c.data, unsigned, size, signed, signedSize)
		}
	}
}

// FuzzUnsigned compares with encoding/binary, wherever that accepts the number.
func FuzzUnsigned(f *testing.F) {
	f.Add([]byte("\xe5\x8e\x26"))
	f.Fuzz(func(t *testing.T, data []byte) {
		got, size := leb128.Unsigned(data)
		if want, wantSize := binary.Uvarint(data); wantSize > 0 && (got != want || size != wantSize) {
			t.Errorf("got %d in %d bytes, want %d in %d", got, size, want, wantSize)
		}
	})
}
