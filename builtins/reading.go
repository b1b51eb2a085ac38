package builtins

func readingBuiltins() Group {
	return Group{
		Title: "Reading",
		Defs:  []Def{readTraceBuiltin(), loadTraceBuiltin(), joinTracesBuiltin(), statsBuiltin()},
		Types: []Type{
			traceClass(), eventClass(), spanClass(), stackEntryClass(),
			verdictClass(), recordedProbeClass(), statsClass(),
		},
	}
}
