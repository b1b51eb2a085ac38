package heapwatch

import (
	"context"
	"debug/elf"
	"errors"
	"path"
	"slices"
	"strings"

	"probesh/internal/binary/filesearch"
	"probesh/internal/binary/machine"
	"probesh/internal/binary/symbols"
	"probesh/internal/target"
	"probesh/internal/target/launch"
)

// foresight gathers the files that a command may come to map, without running it. It
// errs toward too many, since a probe in a file that is never mapped costs nothing.
type foresight struct {
	target  target.Target
	library *symbols.Library
	debug   string

	files   []*symbols.Binary
	seen    map[string]bool
	scripts int
	err     error
}

const mostScripts = 8

// foresee returns the programs and libraries that a command, its scripts and the
// environment name, with the libraries that those need.
func (w *Watch) foresee(ctx context.Context, command []string) ([]*symbols.Binary, error) {
	f := &foresight{target: w.session.Target, library: w.session.Library, debug: w.options.Debug, seen: map[string]bool{}}
	words := mentions{libraries: []string{"libc.so"}, environment: map[string]string{}}
	for line := range strings.SplitSeq(f.shell(ctx, "env"), "\n") {
		name, value, _ := strings.Cut(line, "=")
		words.environment[name] = value
	}
	delete(words.environment, "PATH") // a script that adds to it does not thereby name its folders
	for _, argument := range command {
		if strings.Contains(argument, "/") {
			words.addWord(argument) // a path may hold any character
		}
		words.add(argument)
	}
	words.add(f.shell(ctx, `echo "$LD_PRELOAD"; [ ! -r /etc/ld.so.preload ] || cat /etc/ld.so.preload`))
	f.follow(ctx, &words, ".")
	return f.files, errors.Join(f.err, ctx.Err())
}

// shell runs a script of probesh's own on the traced machine. Where there is no shell,
// it finds nothing, and Missed says afterwards what was overlooked.
func (f *foresight) shell(ctx context.Context, script string, args ...string) string {
	argv := slices.Concat([]string{"/bin/sh", "-c", script, "sh"}, args)
	result, _ := f.target.Run(ctx, launch.Spec{Argv: argv, Mode: launch.Background})
	return result.Stdout
}

func (f *foresight) follow(ctx context.Context, words *mentions, home string) {
	onPath := strings.Split(f.shell(ctx, `for name; do command -v "$name"; done`, words.names...), "\n")
	existing, err := f.library.Files().Existing(slices.Concat(onPath, words.candidates(home))...)
	f.noteFailure(err)
	folders := words.folders(home)
	f.addNeeded(filesearch.Needs{Arch: f.library.Files().Arch()}, words.libraries, nil)
	var others []string
	for _, file := range existing {
		name := file.Path
		if !strings.Contains(name, "/") {
			name = "./" + name
		}
		if !f.seen[name] && !f.add(name, folders) {
			others = append(others, name)
		}
	}
	for _, script := range f.scriptsAmong(ctx, others) {
		if f.scripts++; f.scripts <= mostScripts {
			inner := mentions{environment: words.environment}
			inner.add(f.shell(ctx, `head -c 65536 <"$1"`, script))
			f.follow(ctx, &inner, path.Dir(script))
		}
	}
}

func (f *foresight) scriptsAmong(ctx context.Context, files []string) []string {
	const listScripts = `for file; do
		case $file in *.sh | *.bash | *.env | *.py) ;; *) head -c 2 <"$file" | grep -q '#!' || continue ;; esac
		printf '%s\n' "$file"
	done`
	if len(files) == 0 {
		return nil
	}
	return strings.FieldsFunc(f.shell(ctx, listScripts, files...), func(r rune) bool { return r == '\n' })
}

// add reports whether the file is a program or a library. folders may hold the libraries that it needs.
func (f *foresight) add(name string, folders []string) bool {
	f.seen[name] = true
	file, err := f.library.Open(name, f.debug)
	if err != nil {
		f.noteFailure(err)
		return false
	}
	if file.File.Arch != f.library.Files().Arch() || slices.Contains(f.files, file) {
		return true
	}
	f.files = append(f.files, file)
	needs, _ := filesearch.NeedsOf(file.File) // nor could the loader read a damaged list
	names := needs.Needed
	for _, segment := range file.File.Segments() {
		if segment.Type == elf.PT_INTERP { // musl's loader is its C library
			loader, _ := file.File.Bytes(segment.Vaddr, segment.Filesz)
			names = append(names, strings.TrimRight(string(loader), "\x00"))
		}
	}
	f.addNeeded(needs, names, nil)
	// A script may set LD_LIBRARY_PATH.
	f.addNeeded(needs, names, folders)
	return true
}

func (f *foresight) addNeeded(needs filesearch.Needs, names, folders []string) {
	needs.Needed, needs.SearchPath = names, slices.Concat(folders, needs.SearchPath)
	paths, err := f.library.Files().Needed(needs)
	f.noteFailure(err)
	for _, name := range paths {
		if !f.seen[name] {
			f.add(name, folders)
		}
	}
}

// noteFailure keeps only the loss of the machine: most words name no code.
func (f *foresight) noteFailure(err error) {
	if machine.IsUnreachable(err) {
		f.err = err
	}
}
