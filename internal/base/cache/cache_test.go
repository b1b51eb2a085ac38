package cache_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"probesh/internal/base/cache"
)

func put(t *testing.T, c cache.Cache, key, text string) (string, error) {
	return c.Put(t.Context(), key, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func kept(c cache.Cache, keys ...string) (found string) {
	for _, key := range keys {
		if _, ok := c.Find(key); ok {
			found += key
		}
	}
	return found
}

func TestEvictsWhatWasUsedLongestAgo(t *testing.T) {
	c := cache.Cache{Dir: t.TempDir(), Limit: 30000}
	for _, key := range []string{"a", "b", "c", "d"} {
		if _, err := put(t, c, key, strings.Repeat(key, 10000)); err != nil {
			t.Fatal(err)
		}
		c.Find("a")
	}
	if got := kept(c, "a", "b", "c", "d"); got != "acd" {
		t.Errorf("kept %q, want acd", got)
	}
}

func TestFailuresStoreNothing(t *testing.T) {
	c := cache.Cache{Dir: t.TempDir(), Limit: 10}
	if _, err := put(t, c, "large", "eleven long"); !errors.Is(err, cache.ErrTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
	broken := errors.New("broken")
	if _, err := c.Put(t.Context(), "failed", func(io.Writer) error { return broken }); err.Error() != "broken" {
		t.Errorf("when the source fails: %v", err)
	}
	if left, _ := os.ReadDir(c.Dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	if _, err := put(t, cache.Cache{Dir: "/dev/null/x"}, "a", ""); !strings.Contains(err.Error(), "$XDG_CACHE_HOME") {
		t.Errorf("without a folder: %v", err)
	}
}

func TestKeysStayInside(t *testing.T) {
	c := cache.Cache{Dir: filepath.Join(t.TempDir(), "new"), Limit: 1 << 20}
	for _, key := range []string{"../out", "/etc/x", "..", "", ".hidden", "a\x00b", "a\n", strings.Repeat("x", 300)} {
		path, err := put(t, c, key, key)
		found, _ := c.Find(key)
		text, _ := os.ReadFile(found)
		if err != nil || filepath.Dir(path) != c.Dir || found != path || string(text) != key {
			t.Errorf("%q went to %s, and reads %q (%v)", key, path, text, err)
		}
	}
}

func TestOnlyAbandonedFilesAreSwept(t *testing.T) {
	c := cache.Cache{Dir: t.TempDir(), Limit: 1}
	abandoned, growing := filepath.Join(c.Dir, ".abandoned"), filepath.Join(c.Dir, ".growing")
	longAgo := time.Now().Add(-time.Hour)
	err := errors.Join(os.WriteFile(abandoned, nil, 0o600), os.WriteFile(growing, nil, 0o600),
		os.Chtimes(abandoned, longAgo, longAgo))
	if _, putErr := put(t, c, "a", "a"); errors.Join(err, putErr) != nil {
		t.Fatal(err, putErr)
	}
	if left, _ := filepath.Glob(c.Dir + "/.*"); len(left) != 1 || left[0] != growing {
		t.Errorf("left: %v", left)
	}
}

func TestConcurrentWritersLeaveAWholeEntry(t *testing.T) {
	c := cache.Cache{Dir: t.TempDir(), Limit: 1 << 20}
	const size = 200000
	var group sync.WaitGroup
	for _, letter := range []string{"a", "b", "c", "d"} {
		group.Go(func() {
			path, err := put(t, c, "same", strings.Repeat(letter, size))
			text, _ := os.ReadFile(path)
			if err != nil || len(text) != size || strings.Count(string(text), string(text[:1])) != size {
				t.Errorf("read %d bytes that are not one writer's (%v)", len(text), err)
			}
		})
	}
	group.Wait()
}

func TestDefault(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", "/somewhere")
	t.Setenv("PROBESH_CACHE_MB", "3")
	if c, err := cache.Default(); c != (cache.Cache{Dir: "/somewhere/probesh", Limit: 3 << 20}) {
		t.Errorf("got %v (%v)", c, err)
	}
	t.Setenv("PROBESH_CACHE_MB", "3G")
	if _, err := cache.Default(); err == nil {
		t.Error("3G was taken for a number")
	}
}
