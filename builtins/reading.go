package builtins

func readingBuiltins() Group {
	return Group{Title: "Reading"}
}
