package suggest

import (
	"slices"
	"testing"
)

func TestNearest(t *testing.T) {
	names := []string{"malloc", "calloc", "realloc", "malloc_trim", "free", "free", "arm"}
	for _, c := range []struct {
		name  string
		limit int
		want  []string
	}{
		{"mallco", 1, []string{"malloc"}},
		{"MALLOC", 9, []string{"malloc", "calloc", "realloc", "malloc_trim"}},
		{"fre", 9, []string{"free"}},
		{"ram", 9, []string{"arm"}},
		{"trim", 9, []string{"malloc_trim"}},
		{"a", 9, nil},
		{"", 9, nil},
		{"unrelated", 9, nil},
	} {
		if got := Nearest(c.name, slices.Values(names), c.limit); !slices.Equal(got, c.want) {
			t.Errorf("Nearest(%q) = %q, want %q", c.name, got, c.want)
		}
	}
}
