package recorder

import (
	"context"
	"errors"
	"slices"

	"probesh/internal/binary/elffile"
	"probesh/internal/engine/census"
	"probesh/internal/keeper/wire"
)

// File is a probed file that the keeper holds open. A kept session stores it as JSON.
type File struct {
	// Identity is the file as the shell read it.
	Identity wire.File
	wire.Opened
	// Change is what had become of it by the time ChangedAt.
	Change    wire.Change
	ChangedAt int64
}

// ID is the file's number within the session.
func (f *File) ID() wire.FileID { return f.Identity.ID }

// Inodes lists the numbers that a mapping of it may show.
func (f *File) Inodes() [2]uint64 { return [2]uint64{f.Identity.Inode, f.Mapped.Inode} }

// Files lists the pinned files.
func (r *Recorder) Files() []*File { return r.files }

// Pin has the keeper open files, unless it has, and returns a File for each.
func (r *Recorder) Pin(ctx context.Context, wanted []*elffile.File) ([]*File, error) {
	pinned := make([]*File, len(wanted))
	known := slices.Clone(r.files)
	var fresh []wire.File
	for i, elf := range wanted {
		identity := wire.File{
			Path: elf.Path, Device: elf.ID.Dev, Inode: elf.ID.Inode, Size: elf.ID.Size, ModTime: elf.ID.ModTime,
		}
		pinned[i] = findUnchanged(known, identity)
		if pinned[i] == nil {
			r.lastFile++
			identity.ID = r.lastFile
			pinned[i] = &File{Identity: identity}
			known = append(known, pinned[i])
			fresh = append(fresh, identity)
		}
	}
	if len(fresh) == 0 {
		return pinned, nil
	}
	opened, err := wire.Open.Call(ctx, r, fresh)
	if err != nil {
		return nil, err
	}
	if len(opened) != len(fresh) {
		return nil, errors.New("the keeper did not describe the files that it opened")
	}
	for i, f := range known[len(r.files):] {
		f.Opened = opened[i]
	}
	r.noteAliases(known[len(r.files):])
	r.files = known
	return pinned, nil
}

// noteAliases tells the census of files that the side band names otherwise than /proc.
func (r *Recorder) noteAliases(files []*File) {
	for _, f := range files {
		if f.Recorded.Inode != 0 && f.Recorded != f.Mapped {
			r.WithCensus(func(c *census.Census) { c.AddAlias(f.Recorded, f.Mapped) })
		}
	}
}

func findUnchanged(files []*File, identity wire.File) *File {
	for _, f := range files {
		identity.ID = f.ID()
		if f.Identity == identity && f.Change == wire.Unchanged {
			return f
		}
	}
	return nil
}

// Unpin lets go of the files that are not in use. The keeper holds on to one until
// the last breakpoint in it is gone.
func (r *Recorder) Unpin(ctx context.Context, inUse map[*File]bool) error {
	var unused []wire.FileID
	for _, f := range r.files {
		if !inUse[f] {
			unused = append(unused, f.ID())
		}
	}
	if len(unused) == 0 {
		return nil
	}
	r.files = slices.DeleteFunc(slices.Clone(r.files), func(f *File) bool { return !inUse[f] })
	return wire.Close.Send(ctx, r, unused)
}

// Recheck notes which pinned files have changed on disk.
func (r *Recorder) Recheck(ctx context.Context) error {
	if len(r.files) == 0 {
		return nil
	}
	changes, err := wire.Recheck.Call(ctx, r, wire.None{})
	for _, f := range r.files {
		change := changes[f.ID()]
		if change != wire.Unchanged && f.Change == wire.Unchanged {
			f.Change, f.ChangedAt = change, r.Now()
		}
	}
	return err
}
