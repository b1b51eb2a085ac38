package distpackage

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"probesh/internal/base/unxz"
)

// A .deb is an ar archive of a version, control.tar and data.tar, each tar compressed as its name says.
const (
	arMagic      = "!<arch>\n"
	arHeaderSize = 60
)

func (w *walker) deb(in *bufio.Reader) error {
	if _, err := in.Discard(len(arMagic)); err != nil {
		return err
	}
	for {
		name, size, err := readArHeader(in)
		if err != nil {
			return err
		}
		part := &io.LimitedReader{R: in, N: size}
		switch {
		case strings.HasPrefix(name, "data.tar"):
			return w.compressedTar(name, part, "")
		case strings.HasPrefix(name, "control.tar"):
			if err := w.compressedTar(name, part, path.Dir(Control)); err != nil {
				return err
			}
		}
		// Each part is padded to an even size.
		if _, err := in.Discard(int(part.N + size%2)); err != nil {
			return io.ErrUnexpectedEOF
		}
	}
}

func readArHeader(in io.Reader) (name string, size int64, err error) {
	var header [arHeaderSize]byte
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return "", 0, errors.New("it ends before its data.tar")
	}
	name = strings.TrimRight(string(header[:16]), " /")
	size, err = strconv.ParseInt(strings.TrimSpace(string(header[48:58])), 10, 64)
	if err != nil || size < 0 {
		return "", 0, fmt.Errorf("the header of its part %q is damaged", name)
	}
	return name, size, nil
}

func (w *walker) compressedTar(name string, part io.Reader, folder string) (err error) {
	switch path.Ext(name) {
	case ".tar":
	case ".gz":
		part, err = gzip.NewReader(part)
	case ".xz":
		part, err = unxz.NewReader(part)
	case ".bz2":
		part = bzip2.NewReader(part)
	case ".zst":
		// With a concurrency of 1, it starts no goroutine that would have to be ended.
		part, err = zstd.NewReader(part, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(1<<27))
	default:
		err = fmt.Errorf("its part %q is compressed in an unknown way", name)
	}
	if err != nil {
		return err
	}
	return w.tar(part, folder)
}
