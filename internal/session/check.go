package session

import (
	"fmt"
	"strings"

	"probesh/internal/trace"
	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

// check reports each silent probe. A silent control makes the run void.
func (s *Session) check(t *trace.Trace) error {
	var order []trace.Verdict
	names := map[trace.Verdict][]string{}
	var void error
	for _, name := range t.Names() {
		v := t.Verdict(name)
		switch info, _ := t.Probe(name); {
		case v.Code == trace.Fired:
		case info.Control && void == nil:
			void = fmt.Errorf("the run is void: the control probe %s never fired, so no count or zero here can be trusted\n%s: %s", name, v.Code, console.Escape(v.Reason))
		default:
			if names[v] == nil {
				order = append(order, v)
			}
			names[v] = append(names[v], name)
		}
	}
	warnings := make([]string, len(order))
	for i, v := range order {
		warnings[i] = fmt.Sprintf("no events from %s: %s: %s", s.nameList(names[v]), v.Code, console.Escape(v.Reason))
	}
	s.warnBriefly(warnings)
	if void != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.voided = t; s.Interactive {
			void = fmt.Errorf("%w\nread_trace(check=False) returns this run's events all the same", void)
		}
	}
	return void
}

func (s *Session) nameList(names []string) string {
	const shown = 8
	if len(names) <= shown+1 || s.Console.Verbose() {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(names[:shown], ", "), render.Count(len(names)-shown))
}
