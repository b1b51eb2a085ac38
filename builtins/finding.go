package builtins

func findingBuiltins() Group {
	return Group{Title: "Finding code"}
}
