package builtins

func helperBuiltins() Group {
	return Group{Title: "Helpers"}
}
