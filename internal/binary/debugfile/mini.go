package debugfile

import (
	"bytes"
	"io"

	"probesh/internal/base/unxz"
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
	stream, err := unxz.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, f.Damaged("MiniDebugInfo: %v", err)
	}
	image, err := io.ReadAll(io.LimitReader(stream, int64(len(packed))*maxMiniInflation))
	if err != nil {
		return nil, f.Damaged("MiniDebugInfo: %v", err)
	}
	return elffile.Parse("the MiniDebugInfo of "+f.Path, image)
}
