package builtins

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"probesh/internal/loader"
	"probesh/internal/scope"
)

// StringArgument is a string that is being typed as an argument of a call.
type StringArgument struct {
	Function, Parameter string
	Prefix              string            // the string so far
	Others              map[string]string // the call's other strings, by parameter
}

// completionTimeout bounds what Tab waits for, since the keyboard is dead meanwhile.
const completionTimeout = 2 * time.Second

// Complete lists what the string may become; the list may also hold words that
// do not start with it. A failure is an empty list: Tab is no place for errors.
func (h *Host) Complete(ctx context.Context, a StringArgument) []string {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	switch {
	case a.Function == "load" || slices.Contains([]string{"path", "debug", "cwd", "stdout", "stderr"}, a.Parameter):
		return paths(a.Prefix)
	case a.Parameter == "file" || a.Parameter == "argv":
		if strings.Contains(a.Prefix, "/") || strings.HasPrefix(a.Prefix, ".") {
			return paths(a.Prefix)
		}
		return append(loader.FromEnvironment().Complete(a.Prefix), paths(a.Prefix)...)
	case a.Function == "stop_scope":
		return scopeNames(ctx)
	}
	return nil
}

// paths lists the entries of prefix's folder, with a slash after each folder.
func paths(prefix string) []string {
	folder, start := filepath.Split(prefix)
	entries, _ := os.ReadDir(folder + ".")
	var found []string
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, start) || (start == "" && name[0] == '.') {
			continue
		}
		if info, err := os.Stat(folder + name); err == nil && info.IsDir() {
			name += "/"
		}
		found = append(found, folder+name)
	}
	return found
}

func scopeNames(ctx context.Context) []string {
	manager, err := scope.Connect(ctx)
	if err != nil {
		return nil
	}
	defer manager.Close()
	names, _ := manager.List(ctx)
	return names
}
