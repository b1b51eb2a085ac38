// Package cache keeps files that are slow to make or to fetch, in one folder of
// bounded size. Any number of runs may use it at once: an entry appears whole or
// not at all, and one that is evicted stays readable for whoever has it open.
package cache

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"probesh/internal/base/atomicfile"
	"probesh/internal/base/userdirs"
)

const defaultMegabytes = 8192

var (
	// ErrTooLarge is wrapped by the error for an entry that is larger than the whole cache.
	ErrTooLarge = errors.New("larger than the cache")
	// ErrUnwritable is wrapped by the error for a folder that takes no more files.
	ErrUnwritable = errors.New("cannot write to the cache")
)

// Cache is a folder of entries. An entry's key is any text: it cannot lead out of the folder.
type Cache struct {
	Dir   string
	Limit int64 // bytes, for all entries together
}

// Default returns the user's cache: $XDG_CACHE_HOME/probesh, of $PROBESH_CACHE_MB megabytes.
func Default() (Cache, error) {
	home, err := userdirs.CacheHome()
	if err != nil {
		return Cache{}, fmt.Errorf("there is no folder for the cache: %w; set $XDG_CACHE_HOME", err)
	}
	setting := cmp.Or(os.Getenv("PROBESH_CACHE_MB"), strconv.Itoa(defaultMegabytes))
	megabytes, err := strconv.ParseUint(setting, 10, 32)
	if err != nil {
		return Cache{}, fmt.Errorf("$PROBESH_CACHE_MB is %q; set it to a whole number of megabytes", setting)
	}
	return Cache{Dir: filepath.Join(home, "probesh"), Limit: int64(megabytes) << 20}, nil
}

var plainKey = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+-]*$`)

// longestKey is checked apart, since a counted repeat would add to every start of probesh.
const longestKey = 200

func (c Cache) path(key string) string {
	if len(key) > longestKey || !plainKey.MatchString(key) {
		key = fmt.Sprintf("_%x", sha256.Sum256([]byte(key)))
	}
	return filepath.Join(c.Dir, key)
}

// Find returns the path of an entry, and marks it as just used.
func (c Cache) Find(key string) (path string, ok bool) {
	path = c.path(key)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	markUsed(path)
	return path, true
}

// markUsed sets the time of access. The time of modification stays, because
// readers tell by it that a file has changed.
func markUsed(path string) {
	_ = os.Chtimes(path, time.Now(), time.Time{}) // a read-only cache still serves
}

// Remove drops an entry that has proved to be of no use.
func (c Cache) Remove(key string) { _ = os.Remove(c.path(key)) }

// Put has fill write an entry, and returns its path. The entries that have gone
// unused for longest make room for it. If fill fails, nothing is stored, and its
// error is returned as it is.
func (c Cache) Put(ctx context.Context, key string, fill func(io.Writer) error) (path string, err error) {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return "", c.unwritable(err)
	}
	path = c.path(key)
	var out *boundedWriter
	var fillErr error
	err = atomicfile.Write(ctx, path, func(w io.Writer) error {
		out = &boundedWriter{to: w, room: c.Limit}
		fillErr = fill(out)
		return cmp.Or(out.failure, fillErr)
	})
	switch {
	case err == nil:
		markUsed(path)
		c.evict(path)
		return path, nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, ErrTooLarge):
		return "", fmt.Errorf("it is %w, which holds %d MB; raise $PROBESH_CACHE_MB", ErrTooLarge, c.Limit>>20)
	case fillErr != nil && out.failure == nil:
		return "", fillErr
	}
	return "", c.unwritable(err)
}

func (c Cache) unwritable(err error) error {
	if cause, ok := errors.AsType[unix.Errno](err); ok {
		err = cause
	}
	return fmt.Errorf("%w in %s: %w; set $XDG_CACHE_HOME to a folder of yours with room", ErrUnwritable, c.Dir, err)
}

// boundedWriter fails once its room is used up, and remembers why it failed.
type boundedWriter struct {
	to      io.Writer
	room    int64
	failure error
}

func (w *boundedWriter) Write(p []byte) (n int, err error) {
	w.room -= int64(len(p))
	if w.room < 0 {
		w.failure = ErrTooLarge
	}
	if w.failure == nil {
		n, w.failure = w.to.Write(p)
	}
	return n, w.failure
}

type entry struct {
	path string
	size int64
	used int64 // nanoseconds
}

// evict removes the entries that were used longest ago, other than keep, until the rest fit.
func (c Cache) evict(keep string) {
	entries := c.sweep()
	var total int64
	for _, e := range entries {
		total += e.size
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.used, b.used) })
	for _, e := range entries {
		if total > c.Limit && e.path != keep {
			_ = os.Remove(e.path) // another run may have been quicker
			total -= e.size
		}
	}
}

// sweep removes the half-written files of runs that were killed, and lists the entries.
func (c Cache) sweep() (entries []entry) {
	// An entry takes a block of the disk however small it is.
	const block, abandonedAfter = 4096, 10 * time.Minute
	files, _ := os.ReadDir(c.Dir)
	for _, file := range files {
		path := filepath.Join(c.Dir, file.Name())
		var stat unix.Stat_t
		switch {
		case !file.Type().IsRegular() || unix.Lstat(path, &stat) != nil:
		case !strings.HasPrefix(file.Name(), "."):
			entries = append(entries, entry{path, max(stat.Size, block), stat.Atim.Nano()})
		case time.Since(time.Unix(stat.Mtim.Unix())) > abandonedAfter:
			_ = os.Remove(path)
		}
	}
	return entries
}
