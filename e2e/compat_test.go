package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.starlark.net/resolve"
	"go.starlark.net/syntax"

	"probesh/internal/testrig"
	"probesh/internal/ui/flags"
	"probesh/scripts"
)

const (
	releaseData = "testdata/compat/release"
	// surfacePath lists the release's public surface, one fact to a line. A
	// later probesh may add facts, and must have all of these.
	surfacePath = releaseData + "/surface.txt"
)

// With PROBESH_UPDATE=1, the listing is first made again from the release.
func TestSurfaceOfTheReleaseRemains(t *testing.T) {
	t.Parallel()
	if os.Getenv("PROBESH_UPDATE") != "" {
		release := testrig.Release(t)
		facts := surface(t, release, filepath.Join(release, "probesh"))
		testrig.Must(t, os.WriteFile(surfacePath, []byte(strings.Join(facts, "\n")+"\n"), 0o644))
	}
	requireFacts(t, surface(t, "..", testrig.Probesh(t)), "")
}

// People copy a tool to change it, with the modules that it loads or without.
func TestScriptsOfTheReleaseRun(t *testing.T) {
	t.Parallel()
	for _, pattern := range []string{"*.star", "*.star lib/*.star"} {
		t.Run(pattern, func(t *testing.T) {
			t.Parallel()
			release, folder := testrig.Release(t), newCompatFolder(t, testrig.Probesh(t))
			copyScripts := `mkdir "$1/lib"; for name in ` + pattern + `; do ../probesh show "$name" >"$1/$name"; done`
			testrig.Tool(t, filepath.Join(release, "scripts"), "sh", "-ec", copyScripts, "sh", folder.dir)
			for _, command := range releasedCommands(t) {
				tool := strings.Fields(command)[1]
				if _, err := os.Stat(filepath.Join(folder.dir, tool+scripts.Extension)); err == nil {
					copied := strings.Replace(command, tool, "./"+tool+scripts.Extension, 1)
					requireFacts(t, folder.outcome(command, copied), commandFact(command))
				}
			}
		})
	}
}

// requireFacts fails for each line of the listing that has the prefix, and is not among facts.
func requireFacts(t *testing.T, facts []string, prefix string) {
	t.Helper()
	checked := 0
	for line := range strings.Lines(testrig.ReadFile(t, surfacePath)) {
		fact := strings.TrimSuffix(line, "\n")
		if !strings.HasPrefix(fact, prefix) {
			continue
		}
		checked++
		if !slices.Contains(facts, fact) {
			t.Errorf("this was true of the release, and no longer is: %s", fact)
		}
	}
	if checked == 0 {
		t.Errorf("%s has no line that starts with %q", surfacePath, prefix)
	}
}

// surface lists the facts of a source tree, and of the binary that was built from it.
func surface(t *testing.T, source, binary string) []string {
	t.Helper()
	folder := newCompatFolder(t, binary)
	facts := referenceFacts(testrig.ReadFile(t, filepath.Join(source, "docs", "builtins.md")))
	modules, err := filepath.Glob(filepath.Join(source, "scripts", "lib", "*.star"))
	testrig.Must(t, err)
	for _, module := range modules {
		facts = append(facts, moduleFacts(t, module)...)
	}
	facts = append(facts, folder.flagFacts("probesh")...)
	for _, command := range releasedCommands(t) {
		facts = append(facts, folder.outcome(command, command)...)
	}
	slices.Sort(facts)
	return slices.Compact(facts)
}

// referenceFacts lists the builtins, methods and attributes. The tests of
// builtins hold the reference to the code.
func referenceFacts(reference string) (facts []string) {
	signature := regexp.MustCompile("(?m)^`\\w+\\((.*)\\)`$")
	attribute := regexp.MustCompile("(?m)^\\| `(\\w+)` \\|")
	for _, section := range regexp.MustCompile(`\n####? `).Split(reference, -1)[1:] {
		title, body, _ := strings.Cut(section, "\n")
		if words := strings.Fields(title); len(words) > 1 { // "The Trace type"
			for _, row := range attribute.FindAllStringSubmatch(body, -1) {
				facts = append(facts, fmt.Sprintf("attribute %s.%s", words[1], row[1]))
			}
			continue
		}
		facts = append(facts, "builtin "+title)
		if match := signature.FindStringSubmatch(body); match != nil && match[1] != "" {
			facts = append(facts, parameterFacts("builtin "+title, strings.Split(match[1], ", "))...)
		}
	}
	return facts
}

// parameterFacts takes parameters as they are written: "file", or "debug=None".
func parameterFacts(owner string, parameters []string) (facts []string) {
	for i, parameter := range parameters {
		name, _, optional := strings.Cut(parameter, "=")
		facts = append(facts, fmt.Sprintf("%s: argument %d is %s", owner, i+1, name))
		if optional {
			facts = append(facts, fmt.Sprintf("%s: by default %s", owner, parameter))
		}
	}
	return facts
}

// moduleFacts lists the names that a module exports, and its functions' parameters.
func moduleFacts(t *testing.T, path string) (facts []string) {
	t.Helper()
	file, err := scripts.Dialect().Parse(path, nil, 0)
	testrig.Must(t, err)
	anyName := func(string) bool { return true }
	testrig.Must(t, resolve.File(file, anyName, anyName))
	prefix := "module " + filepath.Base(path) + " "
	for _, global := range file.Module.(*resolve.Module).Globals {
		facts = append(facts, prefix+global.First.Name)
	}
	for _, statement := range file.Stmts {
		def, ok := statement.(*syntax.DefStmt)
		if !ok {
			continue
		}
		var parameters []string
		for _, parameter := range def.Params {
			switch parameter := parameter.(type) {
			case *syntax.Ident:
				parameters = append(parameters, parameter.Name)
			case *syntax.BinaryExpr:
				parameters = append(parameters, parameter.X.(*syntax.Ident).Name+"=…")
			}
		}
		facts = append(facts, parameterFacts(prefix+def.Name.Name, parameters)...)
	}
	return facts
}

func releasedCommands(t *testing.T) []string {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(testrig.ReadFile(t, releaseData+"/commands.txt")), "\n")
	return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "#") })
}

func commandFact(command string) string { return "command " + command + ": " }

// compatFolder is a folder with what the released commands work on.
type compatFolder struct {
	t           *testing.T
	dir, binary string
}

func newCompatFolder(t *testing.T, binary string) compatFolder {
	t.Helper()
	dir := testrig.Dir(t)
	testrig.Must(t, os.CopyFS(dir, os.DirFS(releaseData)))
	testrig.Tool(t, dir, "gcc", "-g", "-o", "shop", "shop.c")
	testrig.Tool(t, "", "sh", "testdata/sources/webkit/build.sh", filepath.Join(dir, "wk"))
	return compatFolder{t, dir, binary}
}

func (f compatFolder) run(command string) testrig.Result {
	recordings, err := filepath.Abs("testdata/sources/recordings")
	testrig.Must(f.t, err)
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir = f.dir
	cmd.Env = append(os.Environ(),
		"HOME="+f.dir, "RECORDINGS="+recordings, "PATH="+filepath.Dir(f.binary)+":"+os.Getenv("PATH"))
	return testrig.Finish(f.t, cmd)
}

// flagFacts lists the flags of a command, and of the scripts that it runs.
func (f compatFolder) flagFacts(command string) (facts []string) {
	var spec flags.Spec
	testrig.Must(f.t, json.Unmarshal([]byte(f.run(command+" --help --json").Stdout), &spec))
	for _, param := range spec.Params {
		if param.Kind != flags.Flag {
			continue
		}
		prefix := "flag " + command + " " + param.Label()
		facts = append(facts, fmt.Sprintf("%s: takes a value: %t", prefix, param.Type != flags.Bool))
		if param.Short != "" {
			facts = append(facts, prefix+": is also -"+param.Short)
		}
		if param.Repeated {
			facts = append(facts, prefix+": may be repeated")
		}
		for _, choice := range param.Choices {
			facts = append(facts, prefix+": may be "+choice)
		}
	}
	for _, script := range spec.Scripts {
		facts = append(facts, f.flagFacts(command+" "+script.Name)...)
	}
	return facts
}

// outcome runs a command, and lists its exit status and JSON keys under the name of a released one.
func (f compatFolder) outcome(released, command string) []string {
	result, prefix := f.run(command), commandFact(released)
	f.t.Logf("%s: status %d: %s", command, result.Status, cmp.Or(result.Stderr, "no messages"))
	facts := []string{fmt.Sprintf("%sstatus %d", prefix, result.Status)}
	decoder := json.NewDecoder(strings.NewReader(result.Stdout))
	for {
		var value any
		if decoder.Decode(&value) != nil { // the end, or output that is not JSON
			return facts
		}
		facts = append(facts, keyPaths(prefix+"key ", value)...)
	}
}

// keyPaths spells the path to each key of a JSON value, as in ".functions[].name".
func keyPaths(path string, value any) (paths []string) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			paths = append(append(paths, path+"."+key), keyPaths(path+"."+key, inner)...)
		}
	case []any:
		for _, item := range value {
			paths = append(paths, keyPaths(path+"[]", item)...)
		}
	}
	return paths
}
