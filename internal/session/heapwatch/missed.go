package heapwatch

import (
	"errors"
	"fmt"
	"strings"

	"probesh/internal/binary/allocators"
	"probesh/internal/binary/machine"
	"probesh/internal/binary/symbols"
	"probesh/internal/session"
)

// Missed says of each file that the traced processes have mapped, and whose allocator
// is not armed, why that is and what to do.
func (w *Watch) Missed() (missed []string) {
	mapped, isComplete := w.session.MappedCode()
	if !isComplete {
		missed = append(missed, "not all the libraries that were loaded are known, so an allocator may have been missed; "+
			"`probesh doctor` says whether verdicts work here")
	}
	for _, code := range mapped {
		if why, err := w.whyMissed(code); err != nil {
			missed = append(missed, fmt.Sprintf("%s could not be searched for an allocator: %v", code.Path, err))
		} else if why != "" {
			missed = append(missed, code.Path+" "+why)
		}
	}
	return missed
}

func (w *Watch) whyMissed(code session.MappedFile) (string, error) {
	file, err := w.open(code)
	if file == nil {
		return "", err
	}
	names, err := allocators.Names(file, w.prefixes)
	switch {
	case err != nil:
		return "", err
	case allocators.HasMalloc(names) && !w.examined[file.File.ID]:
		return "has an allocator that was not armed; run again with --lib " + code.Path, nil
	}
	return allocators.Hidden(file, names)
}

// open returns nil, and no error, for what is no ELF file: generated code, or another format's.
func (w *Watch) open(code session.MappedFile) (*symbols.Binary, error) {
	if strings.HasPrefix(code.Path, "/memfd:") || strings.HasPrefix(code.Path, "/dev/zero") {
		return nil, nil
	}
	if known := w.opened[code.ID]; known != nil {
		return known, nil
	}
	files := w.session.Library.Files()
	match, err := files.Find(code.Path)
	if code.PID != 0 { // it may have a root of its own, or a file that has been replaced
		if own, _ := files.FindIn(code.PID, code.Path); own.Path != "" {
			match, err = own, nil
		}
	}
	switch {
	case err != nil:
		return nil, err
	case match.ID.Inode == 0 && !match.Denied:
		return nil, w.explainAbsence(code.Path)
	}
	file, err := w.session.Library.Open(match.Path, w.options.Debug)
	if machine.IsUnreachable(err) || match.Denied {
		return file, err
	}
	return file, nil
}

func (w *Watch) explainAbsence(path string) error {
	if w.examinedPaths[path] {
		return nil
	}
	return errors.New("it is gone, or lies in another root; keep it in place until the run has ended")
}
