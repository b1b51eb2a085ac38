package ftrace

import (
	"errors"
	"fmt"

	"probesh/internal/binary/elffile"
	"probesh/internal/keeper/ftracetext"
	"probesh/internal/keeper/sessions"
	"probesh/internal/keeper/wire"
	"probesh/internal/probe"
)

// The kernel's limits on a definition.
const (
	maxFields     = 128
	maxFieldName  = 32
	maxExpression = 63
)

// validate checks that an event can only be read as one event of our group:
// nothing in it may end a word or a line, or leave a directory.
func (s *Source) validate(e wire.Event) error {
	filterErr := ftracetext.CheckFilter(e.Filter)
	switch {
	case e.ID <= 0 || s.events[e.ID] != nil:
		return fmt.Errorf("event number %d is not free", e.ID)
	case !s.begun():
		return errors.New("the session has no trace buffer yet")
	case e.Audience != wire.Traced && e.Audience != wire.Everyone:
		return fmt.Errorf("there is no audience %d", e.Audience)
	case filterErr != nil:
		return &wire.Error{Cause: wire.BadFilter, Event: e.ID, Message: filterErr.Error()}
	case e.Tracepoint != nil:
		if !e.Tracepoint.IsValid() || sessions.IsOurs(e.Tracepoint.Group) {
			return fmt.Errorf("%q is not the name of a tracepoint", e.Tracepoint)
		}
		return nil
	case len(e.Sites) == 0:
		return errors.New("an event needs a site")
	case len(e.Fields) > maxFields:
		message := fmt.Sprintf("a probe can have at most %d fields, and this one needs %d", maxFields, len(e.Fields))
		return &wire.Error{Cause: wire.BadDefinition, Event: e.ID, Message: message}
	}
	for _, field := range e.Fields {
		if len(field.Name) > maxFieldName || !probe.IsWord(field.Name, "") || field.Type.Validate() != nil {
			return fmt.Errorf("%q of type %v cannot be a field", field.Name, field.Type)
		}
	}
	for i, site := range e.Sites {
		if err := s.validateSite(e.Fields, site); err != nil {
			return &wire.Error{Cause: wire.BadDefinition, Event: e.ID, Site: i, Message: err.Error()}
		}
	}
	return nil
}

func (s *Source) validateSite(fields []wire.Field, site wire.Site) error {
	if err := s.Files.CheckSite(site.File, site.Offset, site.Semaphore); err != nil {
		return err
	}
	if len(site.Fetches) != len(fields) {
		return fmt.Errorf("a site has %d fetches for %d fields", len(site.Fetches), len(fields))
	}
	for _, fetch := range site.Fetches {
		if err := fetch.Validate(elffile.HostArch); err != nil {
			return err
		}
		text, err := ftracetext.Operand(elffile.HostArch, fetch)
		if err != nil {
			return err
		}
		if len(text) > maxExpression {
			return fmt.Errorf("%q is longer than the kernel's limit of %d characters", text, maxExpression)
		}
	}
	return nil
}
