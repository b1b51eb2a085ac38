package goroutines

import "testing"

func TestTheProbesKeepToTheirShareOfTheBudget(t *testing.T) {
	const tick, ticks, budget = 100 * millisecond, 1000, 0.1
	for _, c := range []struct {
		cpus, costPerTick int64
		always            bool
	}{
		{0, 4 * millisecond, true}, {1, 35 * millisecond, false}, {8, 35 * millisecond, true}, {8, 300 * millisecond, false},
	} {
		var a Allowance
		var used Usage
		followed := 0
		for range ticks {
			used.Time, used.Ran = used.Time+tick, used.Ran+c.cpus*tick
			if a.Allows(used, budget) {
				used.Spent += c.costPerTick
				followed++
			}
		}
		cost := float64(used.Spent) / float64(max(used.Ran, used.Time)-used.Spent)
		if cost > budget || c.always != (followed == ticks) || !c.always && cost < budget/3 {
			t.Errorf("%+v: followed in %d ticks of %d, at a cost of %.3f", c, followed, ticks, cost)
		}
	}
}
