package builtins

import (
	"context"
	"slices"
	"strings"
	"time"

	"go.starlark.net/starlark"

	"probesh/internal/binary/machine"
)

// StringArgument is a string that is being typed. Outside a call, it has only a Prefix.
type StringArgument struct {
	Function, Parameter string
	Receiver            starlark.Value    // if the function is a method
	Prefix              string            // the string so far
	Others              map[string]string // the call's other strings, by parameter
}

// Complete lists what the string may become; the list may also hold words that
// do not start with it. A failure is an empty list: Tab is no place for errors.
func (h *Host) Complete(ctx context.Context, a StringArgument) []string {
	parameterIs := func(names ...string) bool { return slices.Contains(names, a.Parameter) }
	own, traced := machine.Local{}, h.Library.Files()
	switch {
	case a.Function == "load" || parameterIs("path", "debug"):
		return own.CompletePath(a.Prefix)
	case parameterIs("cwd", "stdout", "stderr"):
		return traced.CompletePath(a.Prefix)
	case parameterIs("file", "argv"):
		return append(traced.CompleteName(a.Prefix), traced.CompletePath(a.Prefix)...)
	case a.Others["file"] != "" && parameterIs("name", "pattern", "marker"):
		return h.namesInFile(a)
	case a.Function == "tracepoint":
		return upToColon(h.tracepointNames(ctx), a.Prefix)
	case a.Function == "stop_scope":
		return h.scopeNames(ctx)
	case a.Receiver != nil && parameterIs("name", "marker"):
		return recordedNames(a.Receiver)
	case parameterIs("probe"):
		var names []string
		for _, probe := range h.Session.Probes() {
			names = append(names, probe.Info.Name)
		}
		return names
	case strings.Contains(a.Prefix, "/"):
		return traced.CompletePath(a.Prefix)
	}
	return nil
}

func (h *Host) namesInFile(a StringArgument) []string {
	binary, err := h.Library.Open(a.Others["file"], a.Others["debug"])
	if err != nil {
		return nil
	}
	markers, _ := binary.Markers()
	if a.Parameter == "marker" || a.Function == "markers" {
		return markers
	}
	if a.Function != "resolve" {
		names, _ := binary.Complete(a.Prefix)
		return names
	}
	// resolve() takes markers too, and the second name of START..END is completed like the first.
	start, typed := "", a.Prefix
	if first, second, isPair := strings.Cut(a.Prefix, ".."); isPair {
		start, typed = first+"..", second
	}
	functions, _ := binary.Complete(typed)
	names := slices.Concat(functions, markers)
	for i := range names {
		names[i] = start + names[i]
	}
	return names
}

// tracepointNames gives nothing if sudo wants a password, which cannot be typed
// in the middle of a line. Only the wait for one heeds the context.
func (h *Host) tracepointNames(ctx context.Context) []string {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	names, _ := h.Session.Inventory.Tracepoints(ctx)
	return names
}

// upToColon offers only the groups of "group:event" names, until one is chosen.
func upToColon(names []string, prefix string) []string {
	if strings.Contains(prefix, ":") {
		return names
	}
	groups := make([]string, len(names))
	for i, name := range names {
		group, _, _ := strings.Cut(name, ":")
		groups[i] = group + ":"
	}
	return groups
}

// recordedNames lists the probes of a Trace or a frame.
func recordedNames(receiver starlark.Value) (names []string) {
	if receiver, ok := receiver.(starlark.HasAttrs); ok {
		if list, _ := receiver.Attr("names"); list != nil {
			_ = intoStrings(&names).Unpack(list)
		}
	}
	return names
}

func (h *Host) scopeNames(ctx context.Context) []string {
	// The keyboard is dead for as long as this takes.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	names, _ := h.Session.Target.Scopes(ctx)
	return names
}
