// Package leb128 decodes DWARF's numbers of variable length: seven bits to a
// byte, lowest first, with the top bit set in all bytes but the last.
//
// encoding/binary's varints differ: they refuse the padding that assemblers
// write, and keep the sign in another way.
package leb128

// Unsigned returns the number that data begins with, and how many bytes it
// takes. That size is 0 if data ends within the number. Bits past 64 are dropped.
func Unsigned(data []byte) (value uint64, size int) {
	for i, b := range data {
		value |= uint64(b&0x7f) << (7 * uint(i))
		if b < 0x80 {
			return value, i + 1
		}
	}
	return 0, 0
}

// Signed is like Unsigned, for a number whose highest bit is its sign.
func Signed(data []byte) (value int64, size int) {
	bits, size := Unsigned(data)
	unused := 64 - min(7*size, 64)
	return int64(bits<<unused) >> unused, size
}
