package launch

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// streams are a program's standard input, output and error.
type streams struct {
	in, out, err *os.File
	// opened are ours to close once the gate has its copies.
	opened []*os.File
}

// openStreams uses out and errOut for a stream that the spec gives no path.
func (s Spec) openStreams(out, errOut *os.File) (*streams, error) {
	st := &streams{in: os.Stdin}
	var err error
	if s.Mode != Foreground {
		st.in, err = st.open(os.DevNull, os.O_RDONLY)
	}
	if err == nil {
		st.out, err = st.output(s.Stdout, out)
	}
	if err == nil {
		st.err, err = st.output(s.Stderr, errOut)
	}
	if err != nil {
		st.close()
		return nil, err
	}
	// Two descriptors of one file would each write from offset 0.
	if s.Stdout != "" && s.Stderr != "" && sameFile(st.out, st.err) {
		st.err = st.out
	}
	return st, nil
}

func (st *streams) output(path string, fallback *os.File) (*os.File, error) {
	switch path {
	case "":
		return fallback, nil
	case "/dev/stdout":
		return os.Stdout, nil
	case "/dev/stderr":
		return os.Stderr, nil
	}
	return st.open(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|unix.O_NOCTTY)
}

func (st *streams) open(path string, flags int) (*os.File, error) {
	file, err := os.OpenFile(path, flags, 0o666)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s for the program: %w; give a file that you can write", path, cause(err))
	}
	st.opened = append(st.opened, file)
	return file, nil
}

func sameFile(a, b *os.File) bool {
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func (st *streams) close() {
	for _, file := range st.opened {
		_ = file.Close()
	}
}

// descriptors is the gate's table, with its socket last. Descriptors that
// probesh inherited keep their numbers: the command line may name them, as
// after a shell's `3<file`.
func (st *streams) descriptors(socket *os.File) []uintptr {
	table := []uintptr{st.in.Fd(), st.out.Fd(), st.err.Fd()}
	for {
		next := uintptr(len(table))
		if flags, err := unix.FcntlInt(next, unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
			return append(table, socket.Fd())
		}
		table = append(table, next)
	}
}
