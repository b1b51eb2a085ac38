package ssh

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/gzip"

	"probesh/internal/binary/elffile"
)

// ownFile serves even after the binary was upgraded or removed.
const ownFile = "/proc/self/exe"

// agentFile is a probesh binary on this machine, that can be sent to another.
type agentFile struct {
	path string
	sum  string // its SHA-256, in hexadecimal
}

// agentFiles returns a file for each architecture that there is one for.
func agentFiles() map[elffile.Arch]agentFile {
	files := map[elffile.Arch]agentFile{}
	for _, arch := range []elffile.Arch{elffile.AMD64, elffile.ARM64} {
		if file, ok := bestOf(candidates(arch), arch); ok {
			files[arch] = file
		}
	}
	return files
}

func goName(arch elffile.Arch) string {
	if arch == elffile.ARM64 {
		return "arm64"
	}
	return "amd64"
}

func ownFolder() string {
	self, _ := os.Executable() // without /proc, nothing else works either
	return filepath.Dir(self)
}

// candidates lists where probesh's file for an architecture may be, best first.
func candidates(arch elffile.Arch) []string {
	name := "probesh-linux-" + goName(arch)
	return []string{
		ownFile,
		filepath.Join(ownFolder(), name),
		filepath.Join(ownFolder(), "linux_"+goName(arch), "probesh"), // where `go install` puts it
		filepath.Join(ownFolder(), "..", "lib", "probesh", name),
		filepath.Join("/usr/lib/probesh", name),
	}
}

// bestOf picks the first static program for arch, or else the first dynamic one,
// which runs only where its C library is.
func bestOf(paths []string, arch elffile.Arch) (best agentFile, found bool) {
	for _, path := range paths {
		f, err := elffile.Open(path)
		if err != nil {
			continue
		}
		dynamic := slices.ContainsFunc(f.Segments(), func(p elf.ProgHeader) bool { return p.Type == elf.PT_INTERP })
		fits := f.Arch == arch
		f.Close()
		if fits && (!found || !dynamic) {
			best.path, found = path, true
		}
		if fits && !dynamic {
			break
		}
	}
	sum := sha256.New()
	if !found || best.copyTo(sum) != nil {
		return agentFile{}, false
	}
	best.sum = fmt.Sprintf("%x", sum.Sum(nil))
	return best, true
}

func (f agentFile) copyTo(w io.Writer) error {
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

func (f agentFile) compressed() ([]byte, error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	err := errors.Join(f.copyTo(w), w.Close())
	return packed.Bytes(), err
}

func missingFile(host string, arch elffile.Arch, version string) error {
	return fmt.Errorf("%s is an %s machine, and there is no probesh-linux-%s in %s or /usr/lib/probesh to send it; "+
		"install probesh %s there, or %s", host, arch, goName(arch), ownFolder(), version, buildAdvice(arch))
}

func buildAdvice(arch elffile.Arch) string {
	return fmt.Sprintf("build the file in probesh's source, with `make build` or:\n"+
		"  CGO_ENABLED=0 GOARCH=%s go build -o %s ./cmd/probesh", goName(arch), quote(candidates(arch)[1]))
}
