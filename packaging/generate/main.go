// Generate writes the man page and the shell completions, from what a built
// probesh says about its own command line, so they cannot fall behind it.
//
//	generate PROBESH DIR
package main

import (
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"probesh/internal/ui/flags"
)

// Each template makes the file that has its name, less the extension.
//
//go:embed *.tmpl
var templates embed.FS

// A command is probesh itself, or a bundled script.
type command struct {
	flags.Spec
	Name string
	// Bundled is empty for a script.
	Bundled []command
}

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: generate PROBESH DIR")
		os.Exit(64)
	}
	if err := generate(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func generate(probesh, dir string) error {
	top, err := describe(probesh)
	if err != nil {
		return err
	}
	escapes := template.FuncMap{"roff": roff, "zsh": zsh, "fish": fish, "join": strings.Join}
	for _, name := range []string{"probesh.1", "probesh.bash", "probesh.zsh", "probesh.fish"} {
		page, err := template.New(name+".tmpl").Funcs(escapes).ParseFS(templates, name+".tmpl")
		if err != nil {
			return err
		}
		var text strings.Builder
		if err := page.Execute(&text, top); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text.String()), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func describe(probesh string, script ...string) (command, error) {
	cmd := exec.Command(probesh, append(script, "--help", "--json")...)
	// Without the builder's environment, their own scripts and defaults stay out.
	cmd.Env, cmd.Stderr = []string{}, os.Stderr
	c := command{Name: strings.Join(script, "")}
	text, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(text, &c.Spec)
	}
	if err != nil {
		return c, fmt.Errorf("%s: %w", cmd, err)
	}
	for _, s := range c.Scripts {
		bundled, err := describe(probesh, s.Name)
		if err != nil {
			return c, err
		}
		c.Bundled = append(c.Bundled, bundled)
	}
	return c, nil
}

// Flags returns the parameters that begin with a dash.
func (c command) Flags() []flags.Param {
	return slices.DeleteFunc(slices.Clone(c.Params), func(p flags.Param) bool { return p.Kind != flags.Flag })
}

// Choices returns the fixed words that a positional parameter may be.
func (c command) Choices() (words []string) {
	for _, sub := range c.Subcommands {
		words = append(words, sub.Name)
	}
	for _, p := range c.Params {
		if p.Kind == flags.Positional {
			words = append(words, p.Choices...)
		}
	}
	return words
}

// roff keeps text literal. The zero-width \& stops a leading dot from being a request.
func roff(text string) string {
	escapes := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`,
		"\n\n", "\n.PP\n\\&", "\n", "\n\\&")
	return `\&` + escapes.Replace(strings.TrimSpace(text))
}

// zsh escapes a description for a single-quoted word of _arguments or _describe.
func zsh(text string) string {
	return strings.NewReplacer(`\`, `\\`, "'", `'\''`, "[", `\[`, "]", `\]`, ":", `\:`, "\n", " ").Replace(text)
}

// fish escapes text for single quotes.
func fish(text string) string {
	return strings.NewReplacer(`\`, `\\`, "'", `\'`, "\n", " ").Replace(text)
}
