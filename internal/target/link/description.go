package link

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"

	"probesh/internal/binary/elffile"
)

// Digest is a SHA-256 sum.
type Digest [sha256.Size]byte

// Description is what the workstation needs to tell whether it has a copy of an ELF file.
type Description struct {
	Stamp
	// Contents is the digest of the whole file, and Code that of CodeDigest.
	Contents, Code Digest
}

// Stamp is what is quick to learn of a file, and changes when its contents do.
type Stamp struct {
	Path    string
	ID      elffile.Identity
	BuildID string
	// Changed is when its inode last changed, which unlike ID.ModTime cannot be set back.
	Changed int64
}

// ContentsDigest sums a whole file.
func ContentsDigest(f *elffile.File) (_ Digest, err error) {
	defer f.Guard(&err)()
	return sha256.Sum256(f.Contents()), nil
}

// CodeDigest sums a file's machine code, with its addresses and offsets. These
// are what probes are placed by, and stripping a file leaves them as they were.
func CodeDigest(f *elffile.File) (_ Digest, err error) {
	defer f.Guard(&err)()
	sum := sha256.New()
	for _, s := range f.Sections() {
		if s.Flags&elf.SHF_EXECINSTR == 0 || s.Compressed() {
			continue
		}
		code, err := s.Data()
		if err != nil {
			return Digest{}, err
		}
		offset, _ := f.OffsetOf(s.Addr)
		fmt.Fprintln(sum, s.Addr, offset, len(code))
		sum.Write(code)
	}
	return Digest(sum.Sum(nil)), nil
}
