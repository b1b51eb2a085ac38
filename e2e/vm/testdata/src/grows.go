// Grows recurses through large frames, so its stack moves under pending calls.
package main

//go:noinline
func descend(depth int) int {
	var frame [256]int
	frame[depth] = 1
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + frame[depth]
}

func main() { println(descend(40)) }
