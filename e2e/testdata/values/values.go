// check.star explains the comments.
package main

type point struct{ x, y int32 }

type server struct {
	port uint16
	at   point
}

var (
	limit  = int64(-12)
	escape *int
	sink   int
)

// : main.(*server).handle {"s.port": [8080], "s.at.y": [-2], "name.len": [3], "name.str[1]": [98], "p.y": [4], "ok": [true], "list.len": [2], "list.array[1]": [6], "retval": [-9]}
// : main.(*server).handle {"limit": [-12], "main.limit": [-12], "arg2": [3]}
// : main.(*server).handle {"name": ["abc"]}
// ! main.(*server).handle {"ratio": "floating-point"}
//
//go:noinline
func (s *server) handle(name string, ratio float64, p point, ok bool, list []int) (int16, error) {
	if ok {
		sink = int(s.port) + len(name) + int(name[0]) + int(ratio) + int(p.x+p.y) + list[1] + int(limit)
	}
	return -9, nil
}

// : main.awkward {"unused": [1], "table[1]": [3], "moved": [4], "last": [5], "retval": [true]}
//
//go:noinline
func awkward(unused int, _ int, table [2]int, moved int, last uint8) bool {
	escape = &moved
	return table[1]+int(last) > 0
}

// : main.widest {"value": [7, "w"], "retval": [7, "w"]}
//
//go:noinline
func widest[T any](value T) T { return value }

// : main.cut {"text": ["a\u0000b", ""], "raw:string": ["xy", ""], "*held": ["a\u0000b", null], "retval": ["a\u0000", ""]}
//
//go:noinline
func cut(text string, raw []byte, held *string) string { return text[:len(raw)] }

// So many strings must share the room in an event.
//
// : main.many {"all[0]": ["a"], "all[1]": [""], "all[2]": [""], "all[3]": [""], "all[4]": [""], "all[5]": [""], "all[6]": [""], "all[7]": [""], "all[8]": [""], "all[9]": [""], "all[10]": [""], "all[11]": ["z"]}
//
//go:noinline
func many(all [12]string) { sink = len(all[0]) }

type (
	failure struct{ code int }
	ports   []uint16
)

func (failure) Error() string { return "failed" }

// : main.lists {"len(xs)": [2, 0], "xs[1]": [6, null], "xs[2]": [null, null], "len(name)": [3, 0]}
// : main.lists {"open[0]": [80, null], "all[0].at.y": [-2, null], "all[1].port": [null, null]}
//
//go:noinline
func lists(xs []int, name string, open ports, all []*server) {
	sink = len(xs) + len(name) + len(open) + len(all)
}

// : main.divide {"return $ret": [3, 0, 0], "return $ret1": ["odd", "", ""], "return $ret2.y": [-1, 0, 0]}
// : main.divide {"return $ret3": [null, "main.failure", "*main.failure"], "return len($ret1)": [3, 0, 0]}
// : main.divide {"held": [null, "int", "[]main.point"], "retval": [3, 0, 0]}
// ! main.divide {"return $ret4": "its last result is $ret3"}
//
//go:noinline
func divide(a, b int, held any) (int, string, point, error) {
	switch {
	case b > 0:
		return a / b, "odd", point{1, -1}, nil
	case held == any(a):
		return 0, "", point{}, failure{a}
	}
	return 0, "", point{}, &failure{a}
}

// A result that holds an array is left on the stack, after such parameters.
//
// : main.spread {"return $ret1[1]": [8], "return $ret2": [true], "retval": ["main.failure"]}
//
//go:noinline
func spread(in [3]byte) (err error, out [2]int16, ok bool) {
	defer func() { ok = true }()
	return failure{}, [2]int16{7, int16(in[1])}, false
}

func main() {
	lists([]int{5, 6, 7}[:2], "abc", ports{80}, []*server{{at: point{1, -2}}, {}}[:1])
	lists(nil, "", nil, nil)
	_, _, _, _ = divide(7, 2, nil)
	_, _, _, _ = divide(7, 0, 7)
	_, _, _, _ = divide(7, 0, []point{})
	_, _, _ = spread([3]byte{1, 8, 3})
	many([12]string{0: "a", 11: "z"})
	text := "a\x00bc"[:3]
	cut(text, []byte("xyz")[:2], &text)
	cut("", nil, nil)
	s := &server{8080, point{1, -2}}
	_, _ = s.handle("abc", 0.5, point{3, 4}, true, []int{5, 6})
	awkward(1, 9, [2]int{2, 3}, 4, 5)
	sink = int(widest(int32(7)))
	sink = len(widest("w"))
	limit++
}
