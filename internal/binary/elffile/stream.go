package elffile

import (
	"fmt"
	"hash/crc32"
	"io"
)

// Fingerprint tells a compressed section from others of its name in files with
// one build-id, such as a debug file before and after dwz. It goes by the sizes
// and by the end of the stream, where zlib has a checksum of the whole.
func (s *Section) Fingerprint() (_ string, err error) {
	defer s.file.Guard(&err)()
	const tailSize = 64 << 10
	raw, ok := s.file.span(s.offset, s.span)
	if !ok {
		return "", s.file.truncated()
	}
	return fmt.Sprintf("%x-%x-%08x", s.span, s.Size, crc32.ChecksumIEEE(raw[max(0, len(raw)-tailSize):])), nil
}

// InflateTo writes the contents of a compressed section to w, and keeps none of them.
func (s *Section) InflateTo(w io.Writer) (err error) {
	defer s.file.Guard(&err)()
	raw, ok := s.file.span(s.offset, s.span)
	if !ok || s.Size/maxInflation > s.span {
		return s.file.truncated()
	}
	stream, err := s.decompressor(raw)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }() // it only reads memory
	// Asking for a byte more than there should be makes it check the checksum.
	written, err := io.Copy(w, io.LimitReader(stream, int64(s.Size)+1))
	if err == nil && uint64(written) != s.Size {
		return s.file.Damaged("%s does not inflate to the size that it claims", s.Name)
	}
	return err
}
