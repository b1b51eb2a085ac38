// Package distpackage reads the files in a Linux distribution's package, Alpine's
// .apk or Debian's .deb, as a stream. It writes nothing.
package distpackage

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"io"
	"path"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/gzip"
)

// Control is the name under which Walk gives a .deb's description of itself.
const Control = "DEBIAN/control"

// ErrTooLarge says that a package unpacks to more than Walk was allowed to read.
var ErrTooLarge = errors.New("it unpacks to too much")

// Named reports whether a file has the name of a package.
func Named(file string) bool {
	return slices.Contains([]string{".apk", ".deb", ".ddeb"}, filepath.Ext(file))
}

// Member is a regular file in a package.
type Member struct {
	Name string // as the package gives it, so not to be used as a path
	Size int64
	Body io.Reader
}

// Walk calls visit for each regular file of a package, and stops at its first
// error. It unpacks limit bytes at most. The checksums come last, so what was
// read can be trusted only once Walk has returned nil.
func Walk(r io.Reader, limit int64, visit func(Member) error) error {
	in := bufio.NewReaderSize(r, 64<<10)
	w := &walker{room: limit, visit: visit}
	magic, _ := in.Peek(len(arMagic)) // a shorter file has no known magic
	switch {
	case bytes.Equal(magic, []byte(arMagic)):
		return w.deb(in)
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		// An .apk is a signature, a description and the files, each a gzip stream of a part of one tar.
		streams, err := gzip.NewReader(in)
		if err != nil {
			return err
		}
		return w.tar(streams, "")
	case bytes.HasPrefix(magic, []byte("ADB")):
		return errors.New("it has version 3 of apk's format, which only `apk extract` reads")
	}
	return errors.New("it is neither Alpine's .apk nor Debian's .deb")
}

type walker struct {
	room  int64 // how many more bytes may be unpacked
	visit func(Member) error
}

// tar visits the files of an archive as if they were in folder, and reads on to the end of the stream.
func (w *walker) tar(stream io.Reader, folder string) error {
	// Some packers end each part of an .apk as a whole archive, and all may pad the last with zeros.
	const maxEnds = 4096
	in := bufio.NewReaderSize(&meter{stream, &w.room}, readAhead)
	for range maxEnds {
		if err := w.files(tar.NewReader(in), folder); err != nil {
			return err
		}
		if _, err := in.Peek(1); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return errors.New("it goes on after its end")
}

func (w *walker) files(archive *tar.Reader, folder string) error {
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case header.Size > w.room+readAhead:
			return ErrTooLarge
		case header.Typeflag != tar.TypeReg:
			continue
		}
		if err := w.visit(Member{Name: path.Join(folder, header.Name), Size: header.Size, Body: archive}); err != nil {
			return err
		}
	}
}

// readAhead is how much may have been unpacked beyond the header that is being read.
const readAhead = 64 << 10

// meter takes what is read from a budget, and fails once that is spent.
type meter struct {
	from io.Reader
	room *int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	*m.room -= int64(n)
	if *m.room < 0 {
		return 0, ErrTooLarge
	}
	return n, err
}
