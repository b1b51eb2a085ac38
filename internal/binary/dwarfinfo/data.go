// Package dwarfinfo answers questions about one address or one function from
// DWARF 2 to 5, reading only the units that hold the answer.
//
// It does not use the reader of debug/dwarf, which needs every section
// inflated in full and cannot follow references into dwz's alternate file.
package dwarfinfo

import (
	"errors"
	"fmt"
	"iter"
	"sync"

	"probesh/internal/binary/elffile"
)

var (
	// ErrNotFound says that the debug information does not describe what was
	// asked for.
	ErrNotFound = errors.New("not in the debug information")
	// ErrSplit says that a unit's entries are in a .dwo or .dwp file that was
	// not found. Its line table can still be read.
	ErrSplit = errors.New("the split DWARF is missing")
)

// Data is the debug information of one file. It and the values that it returns
// are safe for concurrent use.
type Data struct {
	mu         sync.Mutex
	main       *object
	alt        *object
	links      Links
	splitFiles map[string]*splitFile // by path

	addresses   addressIndex
	types       map[typeKey]*Type
	definitions map[die]die // of structs that their own unit only declares
}

// Links lead to the other files that a file's DWARF refers to. Either may be nil.
type Links struct {
	// Alternate opens the file in which dwz put what several files share.
	Alternate func(path, buildID string) (*elffile.File, error)
	// Split yields the paths of the .dwp packages and .dwo files that may hold
	// the unit whose .dwo file had that name.
	Split func(name, buildDir string) iter.Seq[string]
}

// New returns the debug information in f, without reading any.
func New(f *elffile.File, links Links) *Data {
	d := &Data{links: links, splitFiles: map[string]*splitFile{}}
	d.main = newObject(d, f, "")
	return d
}

// failure unwinds the parser to the exported function that called it. Nearly
// every read can fail, and none of the failures can be handled on the way.
type failure struct{ err error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// query runs read under the lock, and turns whatever stops it into an error.
func query[T any](d *Data, read func() T) (result T, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	defer d.main.file.Guard(&err)()
	defer catch(&err)
	return read(), nil
}

// catch, when deferred, turns a failure into an error.
func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.err
	default:
		panic(cause) // for Guard
	}
}

// alternate returns the file that holds shared entries and strings.
func (d *Data) alternate() *object {
	if d.alt != nil {
		return d.alt
	}
	path, buildID := d.main.alternateLink()
	if d.links.Alternate == nil {
		check(fmt.Errorf("the debug information of %s continues in %s; install that file", d.main.file.Path, path))
	}
	f, err := d.links.Alternate(path, buildID)
	check(err)
	d.alt = newObject(d, f, "")
	return d.alt
}
