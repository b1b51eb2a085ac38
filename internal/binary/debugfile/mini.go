package debugfile

import (
	"bytes"
	"io"

	"github.com/ulikunitz/xz"

	"probesh/internal/binary/elffile"
)

// maxMiniInflation bounds the symbol table that a small section may unpack to.
const maxMiniInflation = 256

// Mini unpacks f's MiniDebugInfo: a compressed ELF file with the symbols that
// the dynamic table lacks.
func Mini(f *elffile.File) (_ *elffile.File, err error) {
	defer f.Guard(&err)()
	section, ok := f.Section(".gnu_debugdata")
	if !ok {
		return nil, ErrNotFound
	}
	packed, err := section.Data()
	if err != nil {
		return nil, err
	}
	if !modestDictionary(packed) {
		return nil, f.Damaged("MiniDebugInfo asks for more memory than xz ever uses")
	}
	stream, err := xz.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, f.Damaged("MiniDebugInfo: %v", err)
	}
	image, err := io.ReadAll(io.LimitReader(stream, int64(len(packed))*maxMiniInflation))
	if err != nil {
		return nil, f.Damaged("MiniDebugInfo: %v", err)
	}
	return elffile.Parse("the MiniDebugInfo of "+f.Path, image)
}

// modestDictionary checks the size of the dictionary in the first block's
// header, which the decoder allocates without question.
func modestDictionary(packed []byte) bool {
	const streamHeader, longestBlockHeader, sixtyFourMiB = 12, 32, 28
	header := packed[min(len(packed), streamHeader):min(len(packed), streamHeader+longestBlockHeader)]
	_, size, ok := bytes.Cut(header, []byte{0x21, 1}) // LZMA2, with one byte of properties
	return !ok || len(size) == 0 || size[0] <= sixtyFourMiB
}
