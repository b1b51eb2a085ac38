package builtins

func readingBuiltins() Group {
	return Group{
		Title: "Reading",
		Defs:  []Def{statsBuiltin()},
		Types: []Type{
			traceClass(), eventClass(), spanClass(), stackEntryClass(),
			verdictClass(), recordedProbeClass(), statsClass(),
		},
	}
}
