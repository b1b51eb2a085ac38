//go:build measured

package e2e

import "testing"

// TestMeasured runs the scripts that depend on how long things take, and so cannot be in CI.
func TestMeasured(t *testing.T) { runScripts(t, []string{"testdata/why/measured"}, "") }
