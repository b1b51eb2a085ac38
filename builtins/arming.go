package builtins

func armingBuiltins() Group {
	return Group{Title: "Arming"}
}
