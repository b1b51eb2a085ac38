package sessions

import (
	"testing"

	"probesh/internal/keeper/wire"
)

func TestOnlyOurNamesAreASession(t *testing.T) {
	id := NewID()
	for name, ours := range map[string]bool{
		id.group(): true, id.Instance(wire.Everyone): true,
		"probesh_1_2_3_0123abcd": false, "probesh_0123abcd": false,
		"probesh": false, "probesh_test": false, "probesh_12_backup": false, id.group() + "x": false, "x" + id.group(): false,
	} {
		if got, ok := sessionOf(name); ok != ours || ok && got != id {
			t.Errorf("%s gives %q, %v", name, got, ok)
		}
	}
}
