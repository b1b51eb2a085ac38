package trace

import (
	"runtime"
	"testing"
)

func TestTheSystemsLinesAreKnown(t *testing.T) {
	for line, want := range map[Line]bool{
		{Source: "/usr/include/x86_64-linux-gnu/c++/12/bits/gthr-default.h:749"}:   true,
		{Source: "/opt/llvm/include/c++/v1/vector:1"}:                              true,
		{Source: "/usr/aarch64-linux-gnu/include/bits/stdio2.h:1"}:                 true,
		{Source: "/usr/lib/llvm-14/lib/clang/14/include/emmintrin.h:1"}:            true,
		{Source: "/rustc/90c5418/library/core/src/ptr/mod.rs:1"}:                   true,
		{Source: "/rust/deps/hashbrown-0.16.1/src/raw/mod.rs:519"}:                 true,
		{File: "/lib/ld-musl-aarch64.so.1", Source: "src/thread/__timedwait.c:52"}: true,
		{File: "/bin/app", Function: "std::mutex::lock"}:                           true,
		{Function: "sync.(*Mutex).Lock", Source: "sync/mutex.go:90"}:               true,
		{Function: "net/http.(*conn).serve", Source: "/go/src/net/http/s.go:1"}:    true,
		{Function: "main.each[net/http.Header]", Source: "/app/main.go:1"}:         false,
		{Function: "go.etcd.io/bbolt.Open", Source: "/app/db.go:1"}:                false,
		{Function: "std::hash<Key>::operator()", Source: "/app/include/key.h:3"}:   false,
		{Source: "/usr/src/debug/app/include/cart.h:3"}:                            false,
		{File: "/lib/libcairo.so.2", Function: "cairo_fill"}:                       false,
	} {
		if line.IsSystem() != want {
			t.Errorf("%+v: IsSystem is not %v", line, want)
		}
	}
}

func TestAStacksOwnLine(t *testing.T) {
	wait := &StackEntry{Function: "wait", File: "/lib/libc.so.6", Source: "nptl/wait.c:1"}
	nameless := &StackEntry{File: "/lib/libz.so.1", Offset: 0x128, Start: 0x100}
	locks := &StackEntry{Function: "main", Source: "a.cc:9", Inlined: []Inlined{
		{"lock", "/usr/include/c++/12/mutex:5"}, {"add", "a.h:3"},
	}}
	for want, frames := range map[string][]*StackEntry{
		"add a.h:3":          {wait, nameless, locks},
		"libz.so.1+0x100 ":   {wait, nameless},
		"wait nptl/wait.c:1": {wait},
		" ":                  nil,
	} {
		if got := (&Stack{Frames: frames}).OwnLine(); got.Function+" "+got.Source != want {
			t.Errorf("the line is %+v, not %s", got, want)
		}
	}
}

func TestStacksTakeLittleMemoryAndNoMoreThanIsCounted(t *testing.T) {
	const count, depth = 20_000, 25
	held := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, b := held(), NewBuilder()
	either := [2]*StackEntry{{Function: "even"}, {Function: "odd"}}
	frames := make([]*StackEntry, depth)
	for n := range count {
		for i := range frames {
			frames[i] = either[n>>i&1]
		}
		b.Stack(Stack{Frames: frames})
	}
	if taken, counted := held()-before, b.Bytes(); taken > counted*5/4 || counted > count*1024 {
		t.Errorf("a stack takes %d bytes, and %d are counted", taken/count, counted/count)
	}
}
