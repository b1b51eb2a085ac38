package trace

import (
	"slices"
	"testing"
)

func TestMergedGapsKeepTheTimePausedAndTheEventsLost(t *testing.T) {
	got := mergeGaps([]Gap{{10, 12, 0, false}, {20, 21, 3, false}, {50, 55, 0, false}, {70, 71, 4, false}})
	if want := []Gap{{From: 10, To: 17}, {From: 20, To: 71, Lost: 7}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
