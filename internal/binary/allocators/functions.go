// Package allocators knows the entry points of memory allocators, and finds them in a file.
package allocators

import (
	"slices"
	"strings"
)

// Value is what an argument means to the heap. It labels the argument in a recording.
type Value string

// The values.
const (
	Size  Value = "size"  // the bytes asked for
	Count Value = "count" // times so many
	Frees Value = "frees" // the address of a block that the call ends
	// Block is where the call stores the new address, if it returns 0. Without one, it returns the address.
	Block   Value = "block"
	Text    Value = "text"     // a string, of which the new block is a copy
	Limit   Value = "limit"    // the most characters of Text to copy
	Heap    Value = "heap"     // which of mimalloc's heaps is meant
	Flags   Value = "flags"    // of mmap or mremap
	OldSize Value = "old_size" // the bytes that munmap or mremap takes away
	unused  Value = ""
)

// Effect is what a call does to the heap.
type Effect uint8

// The effects.
const (
	// Plain frees its Frees, and allocates its Size. With both, a failure leaves the old block.
	Plain Effect = iota
	// ResizeOrFree is a Plain resize that frees the old block even if it fails.
	ResizeOrFree
	// ResizeInPlace returns the size that the block has afterwards.
	ResizeInPlace
	// DestroyHeap frees all blocks of a Heap, and ChooseHeap makes that the thread's default.
	DestroyHeap
	ChooseHeap
	// Map, Unmap and Remap are mmap, munmap and mremap.
	Map
	Unmap
	Remap
)

// Function is an entry point of an allocator.
type Function struct {
	Effect Effect
	// Args has the meaning of each argument, or "" for one that does not matter.
	Args []Value
}

func takes(args ...Value) Function { return Function{Args: args} }

// standard are the C library's functions, and those that allocators add beside them.
// Each may have a prefix.
var standard = map[string]Function{
	"malloc":             takes(Size),
	"valloc":             takes(Size),
	"pvalloc":            takes(Size),
	"calloc":             takes(Count, Size),
	"memalign":           takes(unused, Size),
	"aligned_alloc":      takes(unused, Size),
	"posix_memalign":     takes(Block, unused, Size),
	"realloc":            takes(Frees, Size),
	"reallocarray":       takes(Frees, Count, Size),
	"reallocf":           {ResizeOrFree, []Value{Frees, Size}},
	"free":               takes(Frees),
	"cfree":              takes(Frees),
	"free_sized":         takes(Frees),
	"free_aligned_sized": takes(Frees),

	"mallocx":  takes(Size),
	"rallocx":  takes(Frees, Size),
	"xallocx":  {ResizeInPlace, []Value{Frees, Size}},
	"dallocx":  takes(Frees),
	"sdallocx": takes(Frees),
}

// mappings are the C library's wrappers of system calls.
var mappings = map[string]Function{
	"mmap":   {Map, []Value{unused, Size, unused, Flags}},
	"mmap64": {Map, []Value{unused, Size, unused, Flags}},
	"munmap": {Unmap, []Value{Frees, OldSize}},
	"mremap": {Remap, []Value{Frees, OldSize, Size, Flags}},
}

// mimalloc has these after mi_ and, with a heap as their first argument, after mi_heap_.
// A name may go on with one of mimallocEndings, which adds arguments at the end.
var mimalloc = map[string]Function{
	"malloc":      takes(Size),
	"zalloc":      takes(Size),
	"new":         takes(Size),
	"alloc_new":   takes(Size),
	"calloc":      takes(Count, Size),
	"mallocn":     takes(Count, Size),
	"new_n":       takes(Count, Size),
	"alloc_new_n": takes(Count, Size),

	"realloc":                 takes(Frees, Size),
	"rezalloc":                takes(Frees, Size),
	"new_realloc":             takes(Frees, Size),
	"expand":                  takes(Frees, Size),
	"reallocf":                {ResizeOrFree, []Value{Frees, Size}},
	"reallocn":                takes(Frees, Count, Size),
	"recalloc":                takes(Frees, Count, Size),
	"new_reallocn":            takes(Frees, Count, Size),
	"aligned_recalloc":        takes(Frees, Count, Size),
	"aligned_offset_recalloc": takes(Frees, Count, Size),

	"strdup":    takes(Text),
	"strndup":   takes(Text, Limit),
	"free":      takes(Frees),
	"free_size": takes(Frees),
}

var mimallocEndings = []string{"", "_small", "_aligned", "_aligned_at", "_nothrow", "_aligned_nothrow"}

var mimallocHeaps = map[string]Function{
	"mi_heap_destroy":     {DestroyHeap, []Value{Heap}},
	"mi_heap_set_default": {ChooseHeap, []Value{Heap}},
}

// Prefixes are those with which jemalloc, mimalloc, tcmalloc and Rust's jemalloc are built.
var Prefixes = []string{"", "je_", "mi_", "tc_", "_rjem_"}

// nameParts are texts of which the name of each Function holds one.
var nameParts = []string{"alloc", "memalign", "free", "map", "mi_", "tc_", "_Znw", "_Zna", "_Zdl", "_Zda"}

// Lookup describes the function with a linker's name, which may have one of the prefixes.
func Lookup(name string, prefixes []string) (Function, bool) {
	for _, prefix := range prefixes {
		if rest, has := strings.CutPrefix(name, prefix); has && standard[rest].Args != nil {
			return standard[rest], true
		}
	}
	switch {
	case isOperator(name, "_Znwm", "_Znam"), strings.HasPrefix(name, "tc_new"), name == "tc_malloc_skip_new_handler":
		return takes(Size), true
	case isOperator(name, "_ZdlPv", "_ZdaPv"), strings.HasPrefix(name, "tc_delete"):
		return takes(Frees), true
	case strings.HasPrefix(name, "mi_"):
		return lookUpMimalloc(name)
	}
	function, known := mappings[name]
	return function, known
}

// operatorEndings are the further parameters of C++'s replaceable operators new and delete.
// With any others, such as placement new has, an operator need not allocate.
var operatorEndings = []string{
	"", "RKSt9nothrow_t", "St11align_val_t", "St11align_val_tRKSt9nothrow_t", "m", "mSt11align_val_t",
}

func isOperator(name string, beginnings ...string) bool {
	for _, beginning := range beginnings {
		if rest, has := strings.CutPrefix(name, beginning); has && slices.Contains(operatorEndings, rest) {
			return true
		}
	}
	return false
}

func lookUpMimalloc(name string) (Function, bool) {
	if function, known := mimallocHeaps[name]; known {
		return function, true
	}
	rest, hasHeap := strings.CutPrefix(strings.TrimPrefix(name, "mi_"), "heap_")
	for _, ending := range mimallocEndings {
		stem, has := strings.CutSuffix(rest, ending)
		function, known := mimalloc[stem]
		if !has || !known {
			continue
		}
		if hasHeap {
			function.Args = slices.Concat([]Value{Heap}, function.Args)
		}
		return function, true
	}
	return Function{}, false
}

// Has reports whether one of the function's arguments is the value.
func (f Function) Has(value Value) bool { return slices.Contains(f.Args, value) }

// Allocates reports whether a call can give a block, so that its result matters.
func (f Function) Allocates() bool { return f.Has(Size) || f.Has(Text) }
