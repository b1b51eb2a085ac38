package ftrace

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"

	"probesh/internal/binary/elffile"
	"probesh/internal/keeper/ftracetext"
	"probesh/internal/keeper/pinned"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/tracefs"
)

// event is a defined kernel event.
type event struct {
	wire.Event
	name     tracefs.Event
	instance *tracefs.Instance
	enabled  bool
	latch    bool
}

func (s *Source) newEvent(definition wire.Event) (*event, error) {
	if err := s.validate(definition); err != nil {
		return nil, err
	}
	instance, err := s.instance(definition.Audience)
	if err != nil {
		return nil, err
	}
	e := &event{Event: definition, name: s.ID.Event(definition.ID), instance: instance}
	if e.Tracepoint != nil {
		e.name = *e.Tracepoint
	}
	offsets := pinned.Breakpoints{}
	for _, site := range e.Sites {
		offsets.Add(site.File, site.Offset)
	}
	s.Files.NoteSites(offsets)
	return e, nil
}

// install defines events and enables them. After an error, none is left.
func (s *Source) install(events []wire.Event) (defined []wire.Defined, err error) {
	var added []wire.EventID
	for _, definition := range events {
		if s.events[definition.ID] == nil {
			added = append(added, definition.ID)
		}
		var d wire.Defined
		d.Format, d.Lines, err = s.define(definition)
		defined = append(defined, d)
		if err != nil {
			break
		}
	}
	if err == nil {
		err = s.enable(added)
	}
	if err == nil {
		return defined, nil
	}
	return defined, cmp.Or(s.remove(wire.Removal{Events: added}), err)
}

// define gives the kernel an event. Whether that succeeds or not, the event is
// the caller's to remove.
func (s *Source) define(definition wire.Event) (format tracefs.Format, lines []string, err error) {
	e, err := s.newEvent(definition)
	if err != nil {
		return format, nil, err
	}
	if err := e.CheckSize(); err != nil {
		return format, nil, &wire.Error{Cause: wire.BadDefinition, Event: e.ID, Message: err.Error()}
	}
	lines, err = s.lines(e)
	if err != nil {
		return format, nil, err
	}
	s.events[e.ID] = e
	if err := s.fs.Define(e.name, lines); err != nil {
		return format, lines, refused(wire.BadDefinition, e, err)
	}
	format, err = s.fs.Format(e.name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		delete(s.events, e.ID)
		return format, nil, e.missing()
	} else if err != nil {
		return format, lines, err
	}
	if e.Filter != nil {
		if err := e.instance.SetFilter(e.name, ftracetext.Filter(e.Filter)); err != nil {
			return format, lines, refused(wire.BadFilter, e, err)
		}
	}
	return format, lines, nil
}

func (e *event) missing() error {
	if e.Tracepoint != nil {
		return fmt.Errorf("the kernel has no tracepoint %s; its module may have been unloaded", e.name)
	}
	return errors.New("uprobe_events took the definition and made no event, " +
		"so this kernel has no working uprobes; run `probesh doctor`")
}

// lines spells an event's definitions.
func (s *Source) lines(e *event) ([]string, error) {
	kind := "p"
	if e.Return {
		kind = "r"
	}
	lines := make([]string, len(e.Sites))
	for i, site := range e.Sites {
		path, err := s.Files.KernelPath(site.File)
		if err != nil {
			return nil, err
		}
		var line strings.Builder
		fmt.Fprintf(&line, "%s:%s %s:%#x", kind, e.name, path, site.Offset)
		if site.Semaphore != 0 {
			fmt.Fprintf(&line, "(%#x)", site.Semaphore)
		}
		for j, field := range e.Fields {
			operand, _ := ftracetext.Operand(elffile.HostArch, site.Fetches[j]) // validate has tried it
			fmt.Fprintf(&line, " %s=%s:%s", field.Name, operand, ftracetext.Type(field.Type, field.Count))
		}
		lines[i] = line.String()
	}
	return lines, nil
}

func refused(cause wire.Cause, e *event, err error) error {
	var refusal *tracefs.RefusalError
	if !errors.As(err, &refusal) {
		return err
	}
	message := refusal.Reason
	if message == "" {
		message = refusal.Cause.Error()
		if cause == wire.BadDefinition && e.Return && refusal.Index == 0 && errors.Is(err, unix.EINVAL) {
			return errors.New("this kernel has no return probes; arm without ret=True, or boot a newer kernel")
		}
	}
	return &wire.Error{Cause: cause, Event: e.ID, Site: refusal.Index, Message: message, Word: refusal.Word}
}

// errNotSupported is the kernel's internal ENOTSUPP, which leaks to us.
const errNotSupported = unix.Errno(524)

func (s *Source) enable(ids []wire.EventID) error {
	for _, id := range ids {
		e := s.events[id]
		err := e.instance.SetEnabled(e.name, true)
		if e.Tracepoint == nil && isInstructionError(err) {
			const message = "the kernel cannot probe the instruction at one of the sites"
			return &wire.Error{Cause: wire.BadInstruction, Event: id, Message: message}
		} else if err != nil {
			return fmt.Errorf("the kernel would not enable the probe: %w", err)
		}
		e.enabled = true
		e.latch = wantsLatch(e.Event) && e.instance.SetLatch(e.name, true) == nil
	}
	return nil
}

func isInstructionError(err error) bool {
	return errors.Is(err, errNotSupported) || errors.Is(err, unix.EINVAL) ||
		errors.Is(err, unix.ENOEXEC) || errors.Is(err, unix.EOPNOTSUPP)
}

func (s *Source) remove(request wire.Removal) error {
	var errs []error
	for _, id := range request.Events {
		if e := s.events[id]; e != nil {
			errs = append(errs, s.retire(e))
		}
	}
	if request.Purge && len(s.retired) > 0 {
		for _, name := range s.retired {
			errs = append(errs, s.fs.Delete(name))
		}
		s.retired = nil
		s.Drainer.Update(func() {
			for _, stream := range s.streams {
				stream.noteCleared()
			}
		})
	}
	return errors.Join(errs...)
}

func (s *Source) retire(e *event) error {
	var errs []error
	if e.latch {
		errs = append(errs, e.instance.SetLatch(e.name, false))
	}
	if e.enabled {
		errs = append(errs, e.instance.SetEnabled(e.name, false))
	}
	delete(s.events, e.ID)
	switch {
	case e.Tracepoint != nil:
		errs = append(errs, e.instance.SetFilter(e.name, ""))
	case e.enabled: // deleting it now would clear the buffer
		s.retired = append(s.retired, e.name)
	default:
		errs = append(errs, s.fs.Delete(e.name))
	}
	return errors.Join(errs...)
}

// ListBreakpoints implements source.Prober.
func (s *Source) ListBreakpoints(all pinned.Breakpoints) {
	for _, e := range s.events {
		for _, site := range e.Sites {
			all.Add(site.File, site.Offset)
		}
	}
}
