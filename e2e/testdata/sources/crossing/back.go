package main

import "C"

//export back
func back() { returned() }

//go:noinline
func returned() {}
