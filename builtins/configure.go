package builtins

import (
	"cmp"
	"fmt"
	"math"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"probesh/internal/engine"
	"probesh/internal/session"
)

func intoSize(target *float64) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		const absurd = 1 << 40
		if size, ok := starlark.AsFloat(v); ok && size > 0 && size < absurd {
			*target = size
			return nil
		}
		return fmt.Errorf("got %s, want a number above 0", v)
	})
}

// intoChoice takes a value for a setting that otherwise stays as it is.
func intoChoice(target **bool) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		chosen, ok := v.(starlark.Bool)
		if !ok {
			return fmt.Errorf("got %s, want True or False", v)
		}
		*target = new(bool(chosen))
		return nil
	})
}

func roundUp(size float64) int { return int(math.Ceil(size)) }

func configure(c *Call) (starlark.Value, error) {
	var (
		buffer, memory, stack, text float64
		name                        string
		children                    *bool
		scheduling, percent         starlark.Value
	)
	err := c.Unpack("buffer_kb??", intoSize(&buffer), "memory_mb??", intoSize(&memory),
		"scheduling??", &scheduling, "engine??", &name, "stack_kb??", intoSize(&stack),
		"string_bytes??", intoSize(&text), "children??", intoChoice(&children), "budget??", &percent)
	if err != nil {
		return nil, err
	}
	budget, err := budgetOf(percent)
	if err != nil {
		return nil, err
	}
	limits, err := c.Session.Configure(func(limits *session.Limits) {
		limits.BufferKB = cmp.Or(roundUp(buffer), limits.BufferKB)
		limits.MemoryBytes = cmp.Or(int64(roundUp(memory*(1<<20))), limits.MemoryBytes)
		limits.Engine = cmp.Or(engine.Name(name), limits.Engine)
		limits.StackKB = cmp.Or(roundUp(stack), limits.StackKB)
		limits.StringBytes = cmp.Or(roundUp(text), limits.StringBytes)
		limits.Budget = cmp.Or(budget, limits.Budget)
		if scheduling != nil {
			limits.Scheduling = bool(scheduling.Truth())
		}
		if children != nil {
			limits.Alone = !*children
		}
	})
	if err != nil {
		return nil, err
	}
	return &settingsValue{fields: settingsFields(limits), choose: func() (engine.Choice, error) {
		return c.Session.Engine(c.Context())
	}}, nil
}

// budgetOf returns a percentage as an engine.Settings.Budget, which is 0 if none is given.
func budgetOf(percent starlark.Value) (float64, error) {
	number, isNumber := starlark.AsFloat(percent)
	switch {
	case percent == nil:
		return 0, nil
	case percent == noBudget:
		return engine.NoBudget, nil
	case !isNumber || !(number > 0) || math.IsInf(number, 0):
		return 0, fmt.Errorf("the budget is a percentage above 0, or %s; got %s", noBudget, percent)
	}
	return number / 100, nil
}

const noBudget = starlark.String("none")

func settingsFields(limits session.Limits) starlark.StringDict {
	size := starlark.Value(starlark.None)
	if limits.BufferKB != 0 {
		size = starlark.MakeInt(limits.BufferKB)
	}
	budget := starlark.Value(noBudget)
	if share, isLimited := limits.BudgetShare(); isLimited {
		budget = starlark.Float(100 * share)
	}
	return starlark.StringDict{
		"budget":       budget,
		"buffer_kb":    size,
		"memory_mb":    starlark.Float(limits.MemoryBytes) / (1 << 20),
		"stack_kb":     starlark.MakeInt(limits.Limits().StackKB),
		"string_bytes": starlark.MakeInt(limits.Limits().StringBytes),
		"children":     starlark.Bool(!limits.Alone),
		"scheduling":   starlark.Bool(limits.Scheduling),
		"engine":       starlark.None,
	}
}

// settingsValue is the struct that configure() returns. It finds its engine only when
// that is looked at, since trying the kernel may ask the user for a password. Where
// nothing can be traced, the engine is None.
type settingsValue struct {
	fields starlark.StringDict
	choose func() (engine.Choice, error)
}

func (s *settingsValue) whole() *structValue {
	if s.choose != nil {
		if choice, err := s.choose(); err == nil {
			s.fields["engine"] = starlark.String(choice.Name)
		}
		s.choose = nil
	}
	return newStruct(s.fields).(*structValue)
}

func (s *settingsValue) String() string        { return s.whole().String() }
func (s *settingsValue) Type() string          { return "struct" }
func (s *settingsValue) Freeze()               {}
func (s *settingsValue) Truth() starlark.Bool  { return true }
func (s *settingsValue) Hash() (uint32, error) { return s.whole().Hash() }
func (s *settingsValue) AttrNames() []string   { return s.fields.Keys() }
func (s *settingsValue) Show(screen *Screen)   { s.whole().Show(screen) }

func (s *settingsValue) Attr(name string) (starlark.Value, error) {
	if name == "engine" {
		return s.whole().Attr(name)
	}
	return s.fields[name], nil
}

// CompareSameType implements starlark.Comparable.
func (s *settingsValue) CompareSameType(op syntax.Token, other starlark.Value, depth int) (bool, error) {
	if settings, ok := other.(*settingsValue); ok {
		other = settings.whole()
	}
	return s.whole().CompareSameType(op, other, depth)
}
