package agent

import (
	"context"
	"os"

	"golang.org/x/sys/unix"

	"probesh/internal/binary/filesearch"
	"probesh/internal/binary/jit"
	"probesh/internal/binary/machine"
	"probesh/internal/target/link"
)

func (a *agent) serveFiles(h link.Handlers) {
	files := a.machine.Files()
	link.Find.Answer(h, func(_ context.Context, name string) (machine.Match, error) { return files.Find(name) })
	link.FindIn.Answer(h, func(_ context.Context, r link.FindInRequest) (machine.Match, error) {
		return files.FindIn(r.PID, r.Name)
	})
	link.Existing.Answer(h, func(_ context.Context, paths []string) ([]machine.File, error) {
		return files.Existing(paths...)
	})
	link.Needed.Answer(h, func(_ context.Context, needs filesearch.Needs) ([]string, error) {
		return files.Needed(needs)
	})
	link.CompleteName.Answer(h, func(_ context.Context, prefix string) ([]string, error) {
		return files.CompleteName(prefix), nil
	})
	link.CompletePath.Answer(h, func(_ context.Context, prefix string) ([]string, error) {
		return files.CompletePath(prefix), nil
	})
	link.VDSO.Answer(h, func(context.Context, link.None) ([]byte, error) { return files.VDSO() })
	link.GeneratedNames.Answer(h, func(_ context.Context, r machine.NamesRequest) (jit.Batch, error) {
		return files.GeneratedNames(r)
	})
	link.Describe.Answer(h, func(_ context.Context, known link.Description) (link.Description, error) {
		return describe(files, known)
	})
	link.Fetch.Stream(h, fetch)
}

func describe(files machine.Files, known link.Description) (link.Description, error) {
	f, err := files.Open(machine.File{Path: known.Path})
	if err != nil {
		return link.Description{}, err
	}
	defer f.Close()
	var stat unix.Stat_t
	_ = unix.Stat(f.Path, &stat) // if it has just gone, the stamp is one that is never seen again
	now := link.Description{Stamp: link.Stamp{Path: f.Path, ID: f.ID, BuildID: f.BuildID, Changed: stat.Ctim.Nano()}}
	if now.Stamp == known.Stamp {
		return known, nil
	}
	now.Contents, err = link.ContentsDigest(f)
	if err != nil {
		return link.Description{}, err
	}
	now.Code, err = link.CodeDigest(f)
	return now, err
}

func fetch(_ context.Context, path string, send func([]byte) error) error {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return sendChunks(file, send)
}
