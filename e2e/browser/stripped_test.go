//go:build browser

package browser

import (
	"strings"
	"testing"

	"probesh/internal/testrig"
)

func TestStrippedWebKitSaysHowToGetSymbols(t *testing.T) {
	for _, tool := range []string{"webframe", "webdraws", "wkphase"} {
		result := testrig.Run(t, tool, "--", "true")
		for _, want := range []string{"has no symbol for", "--debug", "debuginfod", "wkoffsets --for " + tool} {
			if result.Status != 1 || !strings.Contains(result.Stderr, want) {
				t.Errorf("%s should fail and mention %q; got %+v", tool, want, result)
			}
		}
	}
}
