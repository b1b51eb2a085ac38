// Package oldnotes reads the notes of a session that was kept by the first
// release. Those have no Version, and hold ftrace's text where today's hold trees.
package oldnotes

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"probesh/internal/binary/elffile"
	"probesh/internal/keeper/wire"
	"probesh/internal/probe"
	"probesh/internal/probe/fetch"
)

// Version numbers today's form of the notes.
const Version = 1

// object is a JSON object of which only some members are rewritten.
type object map[string]json.RawMessage

// Upgrade returns notes in today's form.
func Upgrade(data []byte) ([]byte, error) {
	var head struct{ Version int }
	if err := json.Unmarshal(data, &head); err != nil || head.Version == Version {
		return data, err
	}
	if head.Version != 0 {
		return nil, errors.New("a newer probesh wrote them")
	}
	var notes object
	if err := json.Unmarshal(data, &notes); err != nil {
		return nil, err
	}
	u := &upgrader{arch: elffile.AMD64}
	rewrite(u, notes, "Version", func(int) int { return Version })
	rewrite(u, notes, "Probes", each(u.probe))
	rewrite(u, notes, "Batches", each(each(u.event)))
	if u.err != nil {
		return nil, u.err
	}
	return json.Marshal(notes)
}

// upgrader keeps its first error.
type upgrader struct {
	// arch is learnt from the probes, which come before the events.
	arch elffile.Arch
	err  error
}

func (u *upgrader) note(err error) {
	if u.err == nil {
		u.err = err
	}
}

func member[T any](u *upgrader, o object, name string) (value T) {
	if o[name] != nil {
		u.note(json.Unmarshal(o[name], &value))
	}
	return value
}

// rewrite replaces a member of an object, if there is an object.
func rewrite[Old, New any](u *upgrader, o object, name string, convert func(Old) New) {
	if o != nil {
		data, err := json.Marshal(convert(member[Old](u, o, name)))
		o[name] = data
		u.note(err)
	}
}

func each[Old, New any](convert func(Old) New) func([]Old) []New {
	return func(old []Old) (converted []New) {
		for _, item := range old {
			converted = append(converted, convert(item))
		}
		return converted
	}
}

func (u *upgrader) probe(p object) object {
	labels := member[struct{ Labels []string }](u, p, "Info").Labels
	rewrite(u, p, "Spec", func(spec object) object {
		if member[string](u, spec, "ReturnAddress") == "%lr" {
			u.arch = elffile.ARM64
		}
		depth := probe.NoStack
		if len(member[[]string](u, spec, "Registers")) > 0 {
			depth = probe.WholeStack
		}
		for _, gone := range []string{"Registers", "ReturnAddress", "EntryFrame"} {
			delete(spec, gone)
		}
		rewrite(u, spec, "Filter", func(text string) probe.Filter { return u.filter(text, labels) })
		rewrite(u, spec, "Plan", func(plan object) object {
			rewrite(u, plan, "Arch", func(int) elffile.Arch { return u.arch })
			rewrite(u, plan, "Stack", func(int) probe.StackDepth { return depth })
			rewrite(u, plan, "Sites", each(u.site))
			return plan
		})
		return spec
	})
	return p
}

type oldFrame struct {
	Base, Task, Top string
	Offset          int64
}

type oldFetch struct {
	Expr, Pointer, Length string
	Type                  probe.Type
}

func (u *upgrader) site(site object) object {
	rewrite(u, site, "Frame", func(f oldFrame) probe.Frame {
		return probe.Frame{Base: u.operand(f.Base), Offset: f.Offset, Task: u.operand(f.Task), Top: u.operand(f.Top)}
	})
	rewrite(u, site, "Args", each(u.fetch))
	rewrite(u, site, "Retval", u.fetch)
	return site
}

func (u *upgrader) fetch(old *oldFetch) *probe.Fetch {
	if old == nil {
		return nil
	}
	f := &probe.Fetch{Value: u.operand(old.Expr), Type: old.Type, MayFault: old.Pointer != ""}
	if old.Length != "" {
		f.Length = &probe.Fetch{Value: u.operand(old.Length), Type: fetch.Word}
	}
	return f
}

func (u *upgrader) event(event object) object {
	rewrite(u, event, "Filter", func(text string) *probe.Condition { return u.filter(text, nil).Root.OnFields(nil) })
	rewrite(u, event, "Fields", each(u.field))
	rewrite(u, event, "Sites", each(func(site object) object {
		rewrite(u, site, "Fetches", each(u.operand))
		return site
	}))
	return event
}

func (u *upgrader) field(old struct{ Name, Type string }) wire.Field {
	element, length, _ := strings.Cut(strings.TrimSuffix(old.Type, "]"), "[")
	count, _ := strconv.Atoi(length) // 0 unless it is an array
	t, err := fetch.ParseType(element)
	u.note(err)
	return wire.Field{Name: old.Name, Type: t, Count: count}
}

func (u *upgrader) filter(text string, labels []string) probe.Filter {
	filter, err := probe.ParseFilter(text, labels)
	u.note(err)
	return filter
}

// operand reads a fetch of uprobe_events.
func (u *upgrader) operand(text string) *probe.Operand {
	if text == "" {
		return nil
	}
	request, err := fetch.Parse(text)
	if err != nil {
		u.note(err)
		return nil
	}
	return u.tree(request.Expr)
}

func (u *upgrader) tree(e *fetch.Expr) *probe.Operand {
	switch {
	case e.IsThreadName():
		return &probe.Operand{Op: probe.OpThreadName}
	case e.Op == fetch.Offset:
		return u.tree(e.Of).LoadAt(e.Number)
	case e.Op != fetch.Verbatim:
		u.note(fmt.Errorf("%s is not a fetch of the kernel's", e))
		return nil
	}
	value, err := fetch.ParseVerbatim(u.arch, e.Text)
	u.note(err)
	tree, _ := value.Tree()
	return tree
}
