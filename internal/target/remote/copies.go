package remote

import (
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"

	"probesh/internal/base/cache"
	"probesh/internal/binary/debugfile"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/machine"
	"probesh/internal/target/link"
	"probesh/internal/ui/render"
)

var errChanged = errors.New("it changed on the way; resolve it again once it is complete")

// Open reads a copy of the device's file, which it fetches only if this machine
// has none. The cache holds copies under the digest of their contents, so that no
// device can make another's files wrong.
func (f files) Open(file machine.File) (*elffile.File, error) {
	store, err := cache.Default()
	if err != nil {
		return nil, err
	}
	wanted, err := f.describe(store, file.Path)
	if err != nil {
		return nil, err
	}
	copied, found := cached(store, wanted)
	if !found {
		copied, found = alreadyHere(wanted, file.CopiesIn)
	}
	if !found {
		copied, err = f.fetch(store, wanted)
	}
	if err != nil {
		return nil, err
	}
	f.Console.Verbosef("%s on %s is read from %s", file.Path, f.Host, copied.Path)
	copied.Path, copied.ID = file.Path, wanted.ID
	return copied, nil
}

// describe asks about a file. The answer is remembered, which saves the device
// from reading the whole file on each run.
func (f files) describe(store cache.Cache, path string) (link.Description, error) {
	key := fmt.Sprintf("device-description-%x", sha256.Sum256([]byte(f.Host+"\x00"+path)))
	known := remembered(store, key)
	known.Path = path
	now, err := call(f.life, f.Device, link.Describe, known)
	if err != nil {
		return now, err
	}
	now.Path = path
	if now != known {
		// If it cannot be stored, the next run is only slower.
		_, _ = store.Put(f.life, key, func(w io.Writer) error { return gob.NewEncoder(w).Encode(now) })
	}
	return now, nil
}

func remembered(store cache.Cache, key string) (known link.Description) {
	path, _ := store.Find(key)
	file, err := os.Open(path)
	if err != nil {
		return link.Description{}
	}
	defer file.Close()
	if gob.NewDecoder(file).Decode(&known) != nil {
		return link.Description{}
	}
	return known
}

func keyOf(wanted link.Description) string { return fmt.Sprintf("device-file-%x", wanted.Contents) }

func cached(store cache.Cache, wanted link.Description) (*elffile.File, bool) {
	path, found := store.Find(keyOf(wanted))
	if !found {
		return nil, false
	}
	f, err := elffile.Open(path)
	if err != nil {
		return nil, false
	}
	if f.ID.Size != wanted.ID.Size {
		f.Close()
		return nil, false
	}
	return f, true
}

// alreadyHere looks for the same build at the same path, and in a place for debug files.
func alreadyHere(wanted link.Description, place string) (*elffile.File, bool) {
	same, _ := machine.Local{}.Existing(wanted.Path)
	for _, file := range same {
		if f, err := elffile.Open(file.Path); err == nil && keepIfServes(f, wanted) {
			return f, true
		}
	}
	f, err := debugfile.Finder{Given: place}.WithCode(wanted.BuildID, wanted.Path)
	return f, err == nil && keepIfServes(f, wanted)
}

// keepIfServes reports whether f can stand for the device's file, and closes it if
// not. It can if it is the same build with the same code, and is no more stripped.
func keepIfServes(f *elffile.File, wanted link.Description) bool {
	digestOf, digest := link.CodeDigest, wanted.Code
	if wanted.BuildID == "" {
		digestOf, digest = link.ContentsDigest, wanted.Contents
	}
	if f.BuildID == wanted.BuildID && f.ID.Size >= wanted.ID.Size {
		if found, err := digestOf(f); err == nil && found == digest {
			return true
		}
	}
	f.Close()
	return false
}

func (f files) fetch(store cache.Cache, wanted link.Description) (*elffile.File, error) {
	failed := func(err error) error { return fmt.Errorf("cannot fetch %s from %s: %w", wanted.Path, f.Host, err) }
	if wanted.ID.Size > store.Limit {
		return nil, failed(fmt.Errorf("at %s it is %w, which holds %s; raise $PROBESH_CACHE_MB",
			render.Bytes(wanted.ID.Size), cache.ErrTooLarge, render.Bytes(store.Limit)))
	}
	ctx := f.life
	if f.Interactive {
		// At the prompt, Ctrl-C does not end probesh, and so would not end this.
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt)
		defer stop()
	}
	f.Console.Verbosef("fetching %s from %s", wanted.Path, f.Host)
	path, err := store.Put(ctx, keyOf(wanted), func(w io.Writer) error { return f.download(ctx, wanted, w) })
	if err != nil {
		return nil, failed(err)
	}
	return elffile.Open(path)
}

// download writes the file's contents, and fails if they are not as described.
func (f files) download(ctx context.Context, wanted link.Description, w io.Writer) error {
	c, err := f.connect()
	if err != nil {
		return err
	}
	progress := render.Progress{Console: f.Console, Label: filepath.Base(wanted.Path) + " from " + f.Host}
	defer f.Console.EndProgress()
	sum := sha256.New()
	var done int64
	err = link.Fetch.Ask(ctx, c.link, wanted.Path, func(chunk []byte) error {
		done += int64(len(chunk))
		if done > wanted.ID.Size {
			return errChanged
		}
		progress.Show(done, wanted.ID.Size)
		_, err := io.MultiWriter(sum, w).Write(chunk)
		return err
	})
	if err == nil && link.Digest(sum.Sum(nil)) != wanted.Contents {
		return errChanged
	}
	return f.explain(err)
}
