package bpf

import (
	"testing"

	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/probe"
	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func TestTheEngineProvesItself(t *testing.T) {
	testrig.Must(t, Try())
	testrig.Must(t, Prove())
	if !narrowsToProcess() {
		t.Error("a link for this process missed one of its threads")
	}
}

func filter(t *testing.T, text string, labels ...string) *probe.Condition {
	t.Helper()
	f, err := probe.ParseFilter(text, labels)
	testrig.Must(t, err)
	return f.Root
}

// TestTheVerifierTakesEveryKindOfRecipe loads the largest that the limits allow, too.
func TestTheVerifierTakesEveryKindOfRecipe(t *testing.T) {
	first, word, text := probe.InRegister(0), probe.Type{Kind: probe.Signed, Size: 8}, probe.Type{Kind: probe.String}
	number := probe.Fetch{Value: first.LoadAt(8).LoadAt(1 << 40), Type: probe.Type{Size: 4, Bits: 3, Shift: 2}}
	element := &probe.Operand{Op: probe.OpSum, Of: first, Index: first.LoadAt(0), Scale: -4}
	indexed := probe.Fetch{Value: element.LoadAt(0), Type: word}
	cString := probe.Fetch{Value: (&probe.Operand{Op: probe.OpImage, Number: 64}).LoadAt(0), Type: text}
	name := probe.Fetch{Value: &probe.Operand{Op: probe.OpThreadName}, Type: text}
	saved := &probe.Operand{Op: probe.OpSaved, Number: probe.MaxSaves - 1}
	counted := probe.Fetch{Value: first.LoadAt(0), Type: text, Length: &probe.Fetch{Value: first, Type: word}}
	frame := probe.Frame{Base: first, Offset: 8, Task: first.LoadAt(16), Top: first.LoadAt(8)}
	many := func(f probe.Fetch, n int) (fetches []probe.Fetch) {
		for range n {
			fetches = append(fetches, f)
		}
		return fetches
	}
	recipes := map[string]recipe.Recipe{
		"count":   {Counts: true},
		"plain":   {Counts: true, Everyone: true, Frame: frame, Caller: first.LoadAt(0)},
		"numbers": {Values: many(indexed, probe.MaxValues)},
		"strings": {Values: append(many(cString, 12), counted, name, probe.Fetch{})},
		"filter": {
			Counts: true, Values: []probe.Fetch{number, cString, name},
			Filter: filter(t, `n & 4 and not (s ~ "*a?[b-d]*" or c != "x" or s == "") or cpu > 1 and common_pid != -1`,
				"n", "s", "c"),
		},
		"stack":  {Stack: probe.WholeStack, Frame: frame, Values: []probe.Fetch{cString}},
		"caller": {Stack: probe.CallerStack, StackCaller: first},
		"save":   {Frame: frame, Memo: recipe.SaveFirst, SaveCount: probe.MaxSaves, Saves: many(number, probe.MaxSaves)},
		"recall": {
			KernelReturn: true, Frame: frame, Memo: recipe.Recall, SaveCount: probe.MaxSaves,
			Values: []probe.Fetch{{Value: saved.LoadAt(0), Type: text, Length: &probe.Fetch{Value: saved, Type: word}}},
		},
	}
	tracer, err := New()
	testrig.Must(t, err)
	defer func() { testrig.Must(t, tracer.Close()) }()
	for _, limits := range []recipe.Limits{{StringBytes: 1, StackKB: 1}, {StringBytes: 4096, StackKB: 64},
		{StringBytes: recipe.MaxStringBytes, StackKB: recipe.MaxStackKB}} {
		for kind, r := range recipes {
			s := &set{tracer: tracer, Set: recipe.Set{
				Recipes: []recipe.Recipe{r}, Sites: []recipe.Site{{}}, Probes: 1, Limits: limits, BufferKB: 64,
			}}
			if err := s.prepare(); err != nil {
				t.Errorf("%s, with %v: %+v", kind, limits, err)
			}
			testrig.Must(t, s.close())
		}
	}
}
