package jit

import (
	"hash/crc32"
	"io"
)

// isRewritten reports whether what was read of a file is no longer there. HotSpot, for one,
// writes its map from the start each time.
func isRewritten(file io.ReaderAt, from, state Cursor) bool {
	return state.Inode != from.Inode || state.Offset < from.Offset || sumOf(file, from.Offset) != from.Sum ||
		state.Offset == from.Offset && state.Changed != from.Changed && from.Offset > 2*summedBytes
}

// summedBytes is how much is summed at each end of what has been read.
const summedBytes = 4 << 10

func sumOf(file io.ReaderAt, size int64) (sum uint32) {
	var buffer [summedBytes]byte
	for _, start := range [...]int64{0, max(0, size-summedBytes)} {
		n, _ := file.ReadAt(buffer[:min(max(size, 0), summedBytes)], start) // what is missing changes the sum
		sum = crc32.Update(sum, crc32.IEEETable, buffer[:n])
	}
	return sum
}
