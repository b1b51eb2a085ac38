package builtins

import (
	"os"
	"slices"
	"testing"
)

const manualPath = "../docs/builtins.md"

func TestManualIsCurrent(t *testing.T) {
	if os.Getenv("PROBESH_UPDATE") != "" {
		if err := os.WriteFile(manualPath, []byte(manualText()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if text, err := os.ReadFile(manualPath); err != nil || string(text) != manualText() {
		t.Errorf("%s differs from the help text; run: PROBESH_UPDATE=1 go test ./builtins -run Manual", manualPath)
	}
}

func TestHelpIsComplete(t *testing.T) {
	seen := map[string]bool{}
	for _, group := range groups() {
		for _, def := range group.Defs {
			if def.Doc == "" || (def.Fn != nil && def.Example == "") || seen[def.Name] {
				t.Errorf("%s lacks its text or its example, or is declared twice", def.Name)
			}
			seen[def.Name] = true
		}
		for _, class := range group.Types {
			help := class.describe()
			if help.doc == "" || slices.ContainsFunc(help.attrs, func(a Arg) bool { return a.Doc == "" }) ||
				slices.ContainsFunc(help.methods, func(m Def) bool { return m.Doc == "" }) {
				t.Errorf("%s or one of its members lacks its text", help.name)
			}
		}
	}
}
