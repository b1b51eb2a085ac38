package symbols

import (
	"fmt"
	"regexp"
	"slices"
)

// Until returns the pair of two Symbols: one whose spans begin at s, and end at
// the thread's next hit of end.
func (s *Symbol) Until(end *Symbol) (*Symbol, error) {
	inEnd := func(e Entry) bool { return end.indexOf(e.Address) >= 0 }
	switch {
	case s.End != nil || end.End != nil:
		return nil, fmt.Errorf("%s..%s has more than two ends; give one start and one end", s.Name, end.Name)
	case s.Binary.File.ID != end.Binary.File.ID:
		return nil, fmt.Errorf("%s and %s are in different files, and a span's two ends must be in one; "+
			"arm each by itself, and subtract the times of their events", s.Name, end.Name)
	case slices.ContainsFunc(s.Entries, inEnd):
		return nil, fmt.Errorf("%s and %s are at the same instruction; "+
			"for the time from each hit to the next, arm it alone and use trace.frames()", s.Name, end.Name)
	}
	pair := *s
	pair.End, pair.Name, pair.spelling = end, s.Name+".."+end.Name, s.spelling+".."+end.spelling
	return &pair, nil
}

var (
	// pairName is START..END. Other dots belong to a path, a variadic function or a mangled name.
	pairName = regexp.MustCompile(`^(.*?[^./])\.\.([^./].*)$`)
	// markerName is provider:name. A source line has a number there.
	markerName = regexp.MustCompile(`^[\w-]+:[A-Za-z_][\w-]*$`)
)

// resolvePair resolves START..END. Its end may leave out the provider of a marker.
func (l *Library) resolvePair(file, first, last string, options ResolveOptions) (*Symbol, error) {
	start, err := l.Resolve(file, first, options)
	if err != nil {
		return nil, err
	}
	end, err := l.Resolve(file, last, options)
	if err != nil && start.Kind == Marker {
		if marker, missing := start.Binary.marker(last); missing == nil {
			return start.Until(marker)
		}
	}
	if err != nil {
		return nil, err
	}
	return start.Until(end)
}
