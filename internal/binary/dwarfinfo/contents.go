package dwarfinfo

import (
	"context"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"probesh/internal/base/cache"
	"probesh/internal/binary/elffile"
)

// contents is the bytes of a section. A compressed one can be read only from its
// start, which takes seconds in a large library, so an inflated copy of it is
// kept in the cache. Where the cache fails, it is inflated in memory as usual.
type contents struct {
	*elffile.Section
	// stored returns the copy that the cache had, and store makes one. Both give nil for none.
	stored, store func() []byte
}

const (
	// worthStoring is the least size whose inflation takes longer than finding a copy.
	worthStoring = 1 << 20
	// A copy is made once more than one part in this many of the section is needed.
	storeFromShare = 16
)

func newContents(f *elffile.File, s *elffile.Section) *contents {
	none := func() []byte { return nil }
	c := &contents{Section: s, stored: none, store: none}
	if !s.Compressed() || s.Size < worthStoring || f.BuildID == "" {
		return c
	}
	store, noCache := cache.Default()
	fingerprint, unreadable := s.Fingerprint()
	if noCache != nil || unreadable != nil || s.Size > uint64(store.Limit) {
		return c
	}
	key := "inflated-" + f.BuildID + s.Name + "-" + fingerprint
	c.stored = sync.OnceValue(func() []byte {
		path, _ := store.Find(key)
		return mapFile(path, s.Size)
	})
	c.store = sync.OnceValue(func() []byte {
		path, _ := store.Put(context.Background(), key, s.InflateTo)
		return mapFile(path, s.Size)
	})
	return c
}

// prefix returns at least the first n bytes. It is safe for concurrent use.
func (c *contents) prefix(n uint64) ([]byte, error) {
	whole := c.stored()
	if whole == nil && n >= max(worthStoring, c.Size/storeFromShare) {
		whole = c.store()
	}
	if whole == nil {
		return c.Prefix(n)
	}
	return whole, nil
}

// mapFile returns the bytes of a file, or nil unless it has that size. They stay mapped for good.
func mapFile(path string, size uint64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || uint64(info.Size()) != size {
		return nil
	}
	data, _ := unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_SHARED)
	return data
}
