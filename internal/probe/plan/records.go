package plan

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"probesh/internal/probe"
	"probesh/internal/probe/variables"
)

// record is the layout of the values of one kind of site: those that were asked
// for, and then their helpers (see probe.Finish).
type record struct {
	labels []string
	steps  []probe.Step
	// fetches has a list for each of the table's rows.
	fetches [][]probe.Fetch
}

// noColumn holds the place of a Retval that was not asked for.
const noColumn = -1

// layOut gives a plan its labels and steps, and returns what each entry reads.
func (t *table) layOut(plan *probe.Plan) ([]start, error) {
	var kept []int
	kept, plan.Warnings = t.settle()
	columns := map[moment][]int{}
	for _, j := range kept {
		columns[t.columns[j].moment] = append(columns[t.columns[j].moment], j)
		t.noteNames(plan, j)
	}
	if len(columns[atReturn]) > 0 && len(columns[asRetval]) == 0 {
		columns[asRetval] = []int{noColumn}
	}
	entries, err := t.record(columns[atEntry])
	if err != nil {
		return nil, err
	}
	returns, err := t.record(slices.Concat(columns[asRetval], columns[atReturn]))
	if err != nil {
		return nil, err
	}
	plan.Labels, plan.Finish.Args, plan.Finish.Returns = entries.labels, entries.steps, returns.steps
	starts := make([]start, len(t.rows))
	for i, r := range t.rows {
		starts[i] = start{Entry: r.entry, Address: r.scope.Address, Args: entries.fetches[i]}
		if fetches := returns.fetches[i]; len(fetches) > 0 && !r.entry.Inlined {
			starts[i].Retval, t.rows[i].retArgs, plan.RetLabels = &fetches[0], fetches[1:], returns.labels[1:]
		}
	}
	return starts, t.checkSaves()
}

// record lays some columns out.
func (t *table) record(columns []int) (record, error) {
	r := record{fetches: make([][]probe.Fetch, len(t.rows))}
	for _, j := range columns {
		if j == noColumn {
			r.add(retvalKey, func(int) probe.Fetch { return probe.Fetch{} })
		} else {
			r.add(t.columns[j].label, func(i int) probe.Fetch { return t.rows[i].values[j].Fetch })
		}
	}
	for at, j := range columns {
		if j == noColumn {
			continue
		}
		model, err := t.modelOf(j)
		if err != nil {
			return r, err
		}
		r.addSteps(model.Steps, at)
		for h := range model.Helpers {
			r.add("", func(i int) probe.Fetch {
				if value := t.rows[i].values[j]; value.Value != nil {
					return value.Helpers[h]
				}
				return probe.Fetch{}
			})
		}
	}
	return r, nil
}

func (r *record) add(label string, fetchAt func(row int) probe.Fetch) {
	r.labels = append(r.labels, label)
	for i := range r.fetches {
		r.fetches[i] = append(r.fetches[i], fetchAt(i))
	}
}

// addSteps takes the steps of the value at a position, whose helpers are about to be added.
func (r *record) addSteps(steps []probe.Step, at int) {
	position := func(local int) int {
		if local == 0 {
			return at
		}
		return len(r.labels) + local - 1
	}
	for _, step := range steps {
		r.steps = append(r.steps, probe.Step{Op: step.Op, At: position(step.At), Helpers: position(step.Helpers)})
	}
}

// modelOf returns one of a column's values. All entries share its steps, so they must agree.
func (t *table) modelOf(j int) (model variables.Value, err error) {
	changes := func(v variables.Value) []probe.Step {
		return slices.DeleteFunc(slices.Clone(v.Steps), func(s probe.Step) bool { return s.Op == probe.DoubtSign })
	}
	for _, r := range t.rows {
		switch value := r.values[j]; {
		case value.Value == nil:
		case model.Value != nil && !slices.Equal(changes(model), changes(value)):
			return model, t.differs(t.columns[j].label)
		case model.Value == nil, len(value.Steps) > len(model.Steps):
			model = value
		}
	}
	return model, nil
}

func (t *table) differs(what string) error {
	return fmt.Errorf("%s is of different kinds in the %d instances of %s; name one of them, with its type arguments",
		what, len(t.rows), t.sym.Name)
}

// noteNames gives a plan the names of a column's numbers.
func (t *table) noteNames(plan *probe.Plan, j int) {
	var enums []map[int64]string
	for _, r := range t.rows {
		if value := r.values[j]; value.Value != nil {
			enums = append(enums, value.Enum)
		}
		if names := r.values[j].TypeNames; len(names) > len(plan.Finish.TypeNames) { // the longer has the other in it
			plan.Finish.TypeNames = names
		}
	}
	if enums = slices.CompactFunc(enums, maps.Equal); len(enums) == 1 && len(enums[0]) > 0 {
		if plan.Enums == nil {
			plan.Enums = map[string]map[int64]string{}
		}
		plan.Enums[t.columns[j].label] = enums[0]
	}
}

// checkSaves refuses entries that keep different numbers for their returns, since
// one may end at another's return.
func (t *table) checkSaves() error {
	rows := slices.DeleteFunc(slices.Clone(t.rows), func(r row) bool { return r.entry.Inlined })
	for _, r := range rows {
		saves := len(r.scope.Saves) + len(rows[0].scope.Saves)
		if saves > 0 && !reflect.DeepEqual(r.retArgs, rows[0].retArgs) {
			return t.differs("what ret_args reads")
		}
	}
	return nil
}

// addToSites gives the placed sites what they keep for a return, and what they read
// there. The plan's first sites are the starts, and a return has its start's own Retval.
func (t *table) addToSites(plan *probe.Plan, starts []start) {
	saves := 0
	retArgs := map[*probe.Fetch][]probe.Fetch{}
	for i, r := range t.rows {
		saves = max(saves, len(r.scope.Saves))
		if starts[i].Retval != nil && len(r.retArgs) > 0 {
			retArgs[starts[i].Retval] = r.retArgs
		}
	}
	if plan.OpenEnd != nil {
		plan.OpenEnd.Model.RetArgs = retArgs[plan.OpenEnd.Model.Retval]
	}
	for i := range plan.Sites {
		site := &plan.Sites[i]
		site.RetArgs = retArgs[site.Retval]
		if i < len(t.rows) && saves > 0 {
			site.Saves = make([]probe.Fetch, saves)
			copy(site.Saves, t.rows[i].scope.Saves)
		}
	}
}
