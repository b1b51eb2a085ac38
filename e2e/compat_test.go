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
		release := testrig.Release(t, testrig.LatestRelease)
		facts := surface(t, release, filepath.Join(release, "probesh"))
		testrig.Must(t, os.WriteFile(surfacePath, []byte(strings.Join(facts, "\n")+"\n"), 0o644))
	}
	requireFacts(t, surface(t, "..", testrig.Probesh(t)), "")
}

// A tool that was copied from a release runs with that release's lib/ beside it, got as the changelog says.
func TestCopiedToolsRunWithTheirLib(t *testing.T) {
	t.Parallel()
	folder := newCompatFolder(t, testrig.Probesh(t))
	// Under sudo, the repository is another user's.
	const extract = `git -c safe.directory="$PWD" archive "$1:scripts" | tar -x -C "$0"`
	testrig.Tool(t, "..", "sh", "-ec", extract, folder.dir, testrig.LatestRelease)
	for _, command := range releasedCommands(t) {
		tool := strings.Fields(command)[1]
		if _, err := os.Stat(filepath.Join(folder.dir, tool+scripts.Extension)); err == nil {
			copied := strings.Replace(command, tool, "./"+tool+scripts.Extension, 1)
			requireFacts(t, folder.outcome(command, copied), commandFact(command))
		}
	}
	for command, onPage := range map[string]string{
		"latency.star ./shop order --by id -- ./shop":                "order by id",
		"tree.star ./shop order -- ./shop":                           "price",
		"slow.star ./shop order --over 1ns -- ./shop":                "Slowest calls",
		"callers.star ./shop price -- ./shop":                        "Flame graph",
		"leaks.star -- ls /":                                         "bytes not freed",
		"compare.star ./shop order --a ./shop --b ./shop --rounds 1": "too_few_runs",
		"webframe.star --from $RECORDINGS/webframe.ftrace.txt":       "The parts of a frame",
	} {
		got := folder.run("probesh " + strings.Replace(command, " ", " --export page.html ", 1) + " && cat page.html")
		if _, page, _ := strings.Cut(got.Stdout, "<main>"); got.Status != 0 || !strings.Contains(page, onPage) {
			t.Errorf("%s gave status %d, or a page without %q: %s", command, got.Status, onPage, got.Stderr)
		}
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
