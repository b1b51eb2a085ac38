package stats

import (
	"testing"

	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }
