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

// : main.widest {"value": [7], "retval": [7]}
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

func main() {
	many([12]string{0: "a", 11: "z"})
	text := "a\x00bc"[:3]
	cut(text, []byte("xyz")[:2], &text)
	cut("", nil, nil)
	s := &server{8080, point{1, -2}}
	_, _ = s.handle("abc", 0.5, point{3, 4}, true, []int{5, 6})
	awkward(1, 9, [2]int{2, 3}, 4, 5)
	sink = int(widest(int32(7)))
	limit++
}
