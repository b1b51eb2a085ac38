package export

import (
	"bufio"
	"slices"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"

	"probesh/internal/trace"
	"probesh/internal/ui/console"
)

// pprofBuilder gives each distinct frame, function and file one entry.
type pprofBuilder struct {
	profile.Profile
	buildIDs  map[string]string
	locations map[trace.Line]*profile.Location
	functions map[[2]string]*profile.Function
	mappings  map[string]*profile.Mapping
}

// writePprof writes calls and, where there are spans, their time, and then a profile's.
func writePprof(w *bufio.Writer, t *trace.Trace) error {
	b := pprofBuilder{
		buildIDs:  map[string]string{},
		locations: map[trace.Line]*profile.Location{},
		functions: map[[2]string]*profile.Function{},
		mappings:  map[string]*profile.Mapping{},
	}
	for _, p := range t.Tables().Probes {
		b.buildIDs[p.File] = p.BuildID
	}
	nodes := sumCalls(t)
	b.DurationNanos = t.Duration()
	b.SampleType = []*profile.ValueType{{Type: "calls", Unit: "count"}}
	if slices.ContainsFunc(nodes, func(n *node) bool { return n.selfTime > 0 }) {
		b.SampleType = append(b.SampleType, &profile.ValueType{Type: "time", Unit: "nanoseconds"})
	}
	for _, n := range nodes {
		sample := &profile.Sample{Value: []int64{n.calls, n.selfTime}[:len(b.SampleType)]}
		for ; n != nil; n = n.parent {
			sample.Location = append(sample.Location, b.location(n.frame))
		}
		b.Sample = append(b.Sample, sample)
	}
	b.addShares(sharesOf(t))
	return b.Write(w)
}

func (b *pprofBuilder) location(frame trace.Line) *profile.Location {
	return intern(b.locations, &b.Location, frame, func(id uint64) *profile.Location {
		source, line := frame.Source, int64(0)
		if colon := strings.LastIndexByte(source, ':'); colon >= 0 {
			line, _ = strconv.ParseInt(source[colon+1:], 10, 64)
			source = source[:colon]
		}
		lines := []profile.Line{{Function: b.function(frame.Function, source), Line: line}}
		return &profile.Location{ID: id, Mapping: b.mapping(frame.File), Line: lines}
	})
}

func (b *pprofBuilder) function(name, source string) *profile.Function {
	return intern(b.functions, &b.Function, [2]string{name, source}, func(id uint64) *profile.Function {
		// With no SystemName, pprof leaves the name as it is.
		return &profile.Function{ID: id, Name: console.Escape(name), Filename: console.Escape(source)}
	})
}

func (b *pprofBuilder) mapping(file string) *profile.Mapping {
	return intern(b.mappings, &b.Mapping, file, func(id uint64) *profile.Mapping {
		// HasFunctions keeps pprof from looking for the file.
		return &profile.Mapping{ID: id, File: console.Escape(file), BuildID: b.buildIDs[file], HasFunctions: true}
	})
}

// intern returns key's item, which on first sight is made and added to list.
func intern[K comparable, V any](seen map[K]*V, list *[]*V, key K, create func(id uint64) *V) *V {
	if seen[key] == nil {
		seen[key] = create(uint64(len(*list) + 1))
		*list = append(*list, seen[key])
	}
	return seen[key]
}
