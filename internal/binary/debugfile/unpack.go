package debugfile

import (
	"bufio"
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"probesh/internal/base/cache"
	"probesh/internal/binary/distpackage"
	"probesh/internal/binary/machine"
)

const (
	// A package may unpack to this many times the cache's size, since most of it is passed over.
	packageToCacheRatio = 4
	maxListed           = 50000
	maxNameLength       = 256
	// headSize is how far into a file its build-id is looked for. Linkers put it just after the headers.
	headSize = 64 << 10
)

// unreadableError is what is wrong with one package. A search goes on with the others.
type unreadableError struct {
	path  string
	cause error
}

func (e unreadableError) Error() string {
	if errors.Is(e.cause, distpackage.ErrTooLarge) {
		return fmt.Sprintf("cannot read %s: it unpacks to more than the cache's limit allows; raise $PROBESH_CACHE_MB",
			e.path)
	}
	return fmt.Sprintf("cannot read %s: %v; get it again, or unpack it and give the folder", e.path, e.cause)
}

// unpacker reads a package once. It lists it, and puts in the cache the files
// with the search's build-id, and those that dwz made for them.
type unpacker struct {
	*search
	store cache.Cache
	hasty bool

	listing  listing
	stored   []string // the keys of what it has put in the cache
	matched  bool     // a file has had the build-id
	transfer Transfer
	head     *bufio.Reader
}

func (u *unpacker) read(pkg machine.File) error {
	file, err := os.Open(pkg.Path)
	if err != nil {
		return unreadableError{pkg.Path, errors.Unwrap(err)}
	}
	defer func() { _ = file.Close() }()
	u.transfer, u.head = Unwatched(), bufio.NewReaderSize(nil, headSize)
	if u.Unpack != nil {
		u.transfer = u.Unpack(pkg.Path)
	}
	defer u.transfer.End()

	in := &watchedReader{from: file, transfer: u.transfer, total: pkg.ID.Size}
	err = distpackage.Walk(in, packageToCacheRatio*u.store.Limit, u.visit)
	if err == nil {
		return nil
	}
	for _, key := range u.stored {
		u.store.Remove(key) // no checksum has vouched for it
	}
	switch {
	case u.transfer.Context.Err() != nil:
		return context.Cause(u.transfer.Context)
	case errors.Is(err, errUndecided):
		return err
	case errors.Is(err, cache.ErrUnwritable):
		return fmt.Errorf("cannot unpack %s: %w", pkg.Path, err)
	}
	return unreadableError{pkg.Path, err}
}

func (u *unpacker) visit(file distpackage.Member) error {
	if file.Size > u.store.Limit || len(u.listing.Members) == maxListed {
		return distpackage.ErrTooLarge
	}
	u.head.Reset(file.Body)
	head, err := u.head.Peek(int(min(file.Size, headSize)))
	if err != nil {
		return err
	}
	m := member{Name: file.Name[max(0, len(file.Name)-maxNameLength):], BuildID: buildIDIn(head), Size: file.Size}
	u.matched = u.matched || m.BuildID == u.buildID
	if u.hasty && !u.matched && u.showsAnotherBuild(m, head) {
		return errUndecided
	}
	if m.BuildID == "" {
		return nil
	}
	u.listing.Members = append(u.listing.Members, m)
	if m.BuildID == u.buildID || strings.Contains(m.Name, "/.dwz/") {
		return u.keep(m)
	}
	return nil
}

// showsAnotherBuild reports whether a member suggests that the package lacks the wanted file.
func (u *unpacker) showsAnotherBuild(m member, head []byte) bool {
	if m.Name == distpackage.Control {
		return bytes.Contains(head, []byte("\nBuild-Ids:")) && !bytes.Contains(head, []byte(u.buildID))
	}
	return m.BuildID != "" && u.isNamesake(m.Name)
}

// keep puts the member that is being read in the cache.
func (u *unpacker) keep(m member) error {
	if _, ok := u.store.Find(m.key()); ok {
		return nil
	}
	_, err := u.store.Put(u.transfer.Context, m.key(), func(w io.Writer) error {
		_, err := io.Copy(w, u.head)
		return err
	})
	if err == nil {
		u.stored = append(u.stored, m.key())
	}
	return err
}

// buildIDIn returns the build-id in the start of an ELF file, or nothing. It
// goes by the look of the note, as the table of sections is at the file's end.
func buildIDIn(head []byte) string {
	const ownerSize, longestID, typeAndOwner = 4, 64, "\x03\x00\x00\x00GNU\x00"
	if !bytes.HasPrefix(head, []byte(elf.ELFMAG)) {
		return ""
	}
	before, id, found := bytes.Cut(head, []byte(typeAndOwner))
	if !found || len(before) < 8 {
		return ""
	}
	sizes := before[len(before)-8:]
	size := binary.LittleEndian.Uint32(sizes[4:])
	if binary.LittleEndian.Uint32(sizes) != ownerSize || size > longestID || int(size) > len(id) {
		return ""
	}
	return hex.EncodeToString(id[:size])
}

// watchedReader reports to a Transfer, and ends with its context.
type watchedReader struct {
	from        io.Reader
	transfer    Transfer
	done, total int64
}

func (r *watchedReader) Read(p []byte) (int, error) {
	if err := r.transfer.Context.Err(); err != nil {
		return 0, err
	}
	n, err := r.from.Read(p)
	r.done += int64(n)
	r.transfer.Progress(r.done, r.total)
	return n, err
}
