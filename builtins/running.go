package builtins

func runningBuiltins() Group {
	return Group{Title: "Running"}
}
