package causes

import (
	"testing"

	"probesh/internal/trace"
)

func TestAWaitWithNoKernelStackGoesByTheCLibrarysFunctions(t *testing.T) {
	inLibc := func(name string) trace.Line { return trace.Line{Function: name, File: "/lib/libc.so.6"} }
	own := func(name string) trace.Line { return trace.Line{Function: name, File: "/bin/prog", Source: "prog.c:1"} }
	for _, c := range []struct {
		kernel []string
		lines  []trace.Line
		want   Reason
	}{
		{nil, []trace.Line{inLibc("libc.so.6+0x85f00"), inLibc("__pthread_mutex_lock"), own("main")}, Futex},
		{nil, []trace.Line{inLibc("clock_nanosleep"), own("main")}, Sleep},
		{nil, []trace.Line{inLibc("read"), own("poll_input")}, Other},
		{[]string{"pipe_read"}, []trace.Line{inLibc("poll")}, Pipe},
	} {
		if got := waitReason(c.kernel, c.lines); got != c.want {
			t.Errorf("a wait in %s is %v, want %v", c.lines[0].Function, got, c.want)
		}
	}
}
