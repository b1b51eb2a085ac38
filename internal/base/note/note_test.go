package note

import (
	"slices"
	"strconv"
	"testing"
)

func TestAListHasEachNoteOnceAndIsNeverChanged(t *testing.T) {
	a, b, c := Note{Warning, "a"}, Note{Warning, "b"}, Note{Void, "a"}
	first := append(make(List, 0, 4), a)
	second, third := first.With(b, a, b), first.With(c)
	if !slices.Equal(second, List{a, b}) || !slices.Equal(third, List{a, c}) {
		t.Errorf("got %v and %v", second, third)
	}
	if left := third.Without(Warning); !slices.Equal(left, List{c}) || left.Has(Warning) || !third.Has(Warning) {
		t.Errorf("got %v from %v", left, third)
	}
}

func TestAFullListSaysSo(t *testing.T) {
	var list List
	for i := range mostNotes + 5 {
		list = list.With(Note{Warning, strconv.Itoa(i)})
	}
	if len(list) != mostNotes+1 || list[mostNotes].Code != TooMany {
		t.Errorf("got %d notes, and the last is %v", len(list), list[len(list)-1])
	}
}
