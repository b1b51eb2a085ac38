package builtins

func sessionBuiltins() Group {
	return Group{Title: "The session"}
}
