package trace

import (
	"flag"
	"testing"
)

// TestMain makes the property tests repeatable. -rapid.seed=0 tries new cases.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}
