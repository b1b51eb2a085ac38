package tracefs

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

const uprobeEvents = "uprobe_events"

// Event names a trace event.
type Event struct{ Group, Name string }

func (e Event) String() string { return e.Group + "/" + e.Name }

// IsValid says whether its names can neither end a word nor leave a directory.
func (e Event) IsValid() bool { return validEvent().MatchString(e.String()) }

var validEvent = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w-]+/[\w-]+$`) })

// RefusalError is the kernel's "no" to a definition or a filter.
type RefusalError struct {
	// Index is the position of the refused definition among those given.
	Index int
	Cause error
	// Reason is the kernel's own explanation, and Word the part of the text
	// that it points at. Both are empty if it logged none.
	Reason, Word string
}

func (r *RefusalError) Error() string {
	switch {
	case r.Reason == "":
		return r.Cause.Error()
	case r.Word == "":
		return r.Reason
	}
	return fmt.Sprintf("%s, at %q", r.Reason, r.Word)
}

func (r *RefusalError) Unwrap() error { return r.Cause }

// Define gives the kernel one definition for each site of an event. After a
// RefusalError, the sites before the refused one are still defined.
func (f *FS) Define(event Event, lines []string) error {
	file, err := openAppend(f.path(uprobeEvents))
	if err != nil {
		return err
	}
	for i, line := range lines {
		if _, err := file.WriteString(line + "\n"); err != nil {
			refusal := explain(f.path("error_log"), event.String()+" ", err)
			refusal.Index = i
			return errors.Join(refusal, file.Close())
		}
	}
	return file.Close()
}

// Delete removes a disabled event with all of its sites. The kernel then
// clears the buffer of every instance that had enabled it.
func (f *FS) Delete(event Event) error {
	err := write(f.path(uprobeEvents), "-:"+event.String()+"\n")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Groups lists the groups of events on the machine.
func (f *FS) Groups() ([]string, error) { return subdirectories(f.path("events")) }

// Events lists the events of one group. Unlike uprobe_events, which is read in
// pieces, this list skips nothing when another tracer deletes a probe meanwhile.
func (f *FS) Events(group string) ([]Event, error) {
	names, err := subdirectories(f.path("events", group))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	events := make([]Event, len(names))
	for i, name := range names {
		events[i] = Event{Group: group, Name: name}
	}
	return events, err
}

// Hits returns how often each site was reached, by any process and before any
// filter, in the order of definition. The kernel leaves the group out of this
// list, so the events are chosen by a prefix of their own names. Lines may be
// missing if another tracer deletes a probe meanwhile.
func (f *FS) Hits(prefix string) (map[string][]uint64, error) {
	text, err := read(f.path("uprobe_profile"))
	hits := map[string][]uint64{}
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) < 3 || !strings.HasPrefix(words[len(words)-2], prefix) {
			continue
		}
		name := words[len(words)-2]
		n, _ := strconv.ParseUint(words[len(words)-1], 10, 64)
		hits[name] = append(hits[name], n)
	}
	return hits, err
}

// explain looks a refusal up in an error log, where other tracers' entries may
// lie too: ours is the last whose command contains mark.
func explain(log, mark string, cause error) *RefusalError {
	if pathError := (*fs.PathError)(nil); errors.As(cause, &pathError) {
		cause = pathError.Err
	}
	text, _ := read(log)
	refusal := &RefusalError{Cause: cause}
	refusal.Reason, refusal.Word = parseErrorLog(text, mark)
	return refusal
}

// parseErrorLog reads entries of three lines: "[time] source: error: reason",
// "  Command: text", and a caret under the place in the text.
func parseErrorLog(text, mark string) (reason, word string) {
	lines := strings.Split(text, "\n")
	for i := len(lines) - 2; i > 0; i-- {
		command := lines[i]
		if !strings.HasPrefix(command, "  Command: ") || !strings.Contains(command, mark) {
			continue
		}
		for more := true; more; { // the source may itself end in "error: "
			reason = lines[i-1]
			_, lines[i-1], more = strings.Cut(reason, "error: ")
		}
		if caret := strings.IndexByte(lines[i+1], '^'); caret >= 0 && caret < len(command) {
			start := strings.LastIndexByte(command[:caret], ' ') + 1
			word, _, _ = strings.Cut(command[start:], " ")
		}
		break
	}
	return reason, word
}
