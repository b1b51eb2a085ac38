package builtins

func readingBuiltins() Group {
	return Group{
		Title: "Reading",
		Defs:  []Def{loadTraceBuiltin(), joinTracesBuiltin(), statsBuiltin()},
		Types: []Type{
			traceClass(), eventClass(), spanClass(), stackEntryClass(),
			verdictClass(), recordedProbeClass(), statsClass(),
		},
	}
}
