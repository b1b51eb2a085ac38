// Calls C from deep in a goroutine. The C code keeps a number where a frame pointer would be.
package main

/*
volatile long sink;
void back(void);
__attribute__((noipa)) void leaf(void) { sink++; }
__attribute__((noipa)) long busy(long a, long b, long c) { leaf(); back(); return a * b + c * sink; }
*/
import "C"

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return int(C.busy(1, 2, 3))
	}
	return descend(depth-1) + 1
}

func main() { descend(20) }
