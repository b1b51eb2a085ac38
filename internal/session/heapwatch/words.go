package heapwatch

import (
	"cmp"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

// mentions are the words of a command or a script that may name code.
type mentions struct {
	// environment has the variables with which the command will begin.
	environment map[string]string
	// names may be programs on PATH, and libraries those that the loader finds.
	names, libraries []string
	// paths may be files or folders. After a variable that is not known, one is only a path's end.
	paths []string
}

// mostMentions bounds each list, since a command may hold any text.
const mostMentions = 200

var (
	comment  = regexp.MustCompile(`(?m)^[ \t]*#([^!\n].*)?$`)
	variable = regexp.MustCompile(`\$\{?\w+(:?[-=])?`)
	word     = regexp.MustCompile(`[\pL\pN_./+~@-]+`)
)

// add takes the words of some text, in any language.
func (m *mentions) add(text string) {
	text = comment.ReplaceAllString(text, "")
	expanded := os.Expand(text, func(name string) string { return cmp.Or(m.environment[name], " ") })
	for _, found := range word.FindAllString(variable.ReplaceAllString(text, " ")+" "+expanded, -1) {
		m.addWord(found)
	}
}

func (m *mentions) addWord(word string) {
	if word == "" || word[0] == '-' {
		return
	}
	if base := strings.TrimRight(path.Base(word), "."); strings.Contains(base, ".so") {
		note(&m.libraries, base)
	}
	if !strings.Contains(word, "/") {
		note(&m.names, word)
	}
	if strings.ContainsAny(word, "/.") {
		note(&m.paths, word)
	}
}

func note(list *[]string, word string) {
	if len(*list) < mostMentions && !slices.Contains(*list, word) {
		*list = append(*list, word)
	}
}

// folders returns the folders that the words may name or be relative to. home is the script's own.
func (m *mentions) folders(home string) []string {
	const mostFolders = 40
	folders := []string{".", home}
	for _, mentioned := range slices.Concat(m.paths, m.names) {
		if len(folders) < mostFolders && !strings.Contains(mentioned, ".so") {
			note(&folders, mentioned)
			note(&folders, path.Join(home, mentioned))
		}
	}
	return folders
}

// candidates returns the paths that the words may stand for.
func (m *mentions) candidates(home string) []string {
	found := slices.Concat(m.paths, m.names)
	for _, folder := range m.folders(home) {
		for _, mentioned := range m.paths {
			found = append(found, path.Join(folder, mentioned))
		}
	}
	for _, name := range m.names {
		found = append(found, path.Join(home, name))
	}
	slices.Sort(found)
	return slices.Compact(found)
}
