package builtins

func readingBuiltins() Group {
	return Group{
		Title: "Reading",
		Defs: []Def{
			readTraceBuiltin(), followBuiltin(), intervalsBuiltin(),
			loadTraceBuiltin(), joinTracesBuiltin(), makeFolderBuiltin(), listFilesBuiltin(),
			statsBuiltin(), compareRunsBuiltin(), slowerAmongBuiltin(),
			exportFormatBuiltin(), exportComparisonBuiltin(),
		},
		Types: []Type{
			traceClass(), streamClass(), eventClass(), spanClass(), stackEntryClass(),
			verdictClass(), recordedProbeClass(), statsClass(),
		},
	}
}
