package procfs

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

var processPath = regexp.MustCompile(`^/proc/(\d{1,9})/(?:exe$|map_files/[0-9a-f]+-[0-9a-f]+$|root(/.*))`)

// SplitPath takes apart a path that leads to one of a process's files: through its root,
// its program or one of its mappings. inside is the path in its root, for the first kind.
func SplitPath(path string) (pid int32, inside string, ok bool) {
	parts := processPath.FindStringSubmatch(path)
	if parts == nil {
		return 0, "", false
	}
	number, _ := strconv.Atoi(parts[1])
	return int32(number), parts[2], true
}

// Root is the path of a process's root folder.
func Root(pid int32) string { return Path(pid, "root") }

// ResolveIn follows the links of an absolute path as a process would, which the kernel
// does not: it starts an absolute link again from the reader's root. The result is a path
// inside the process's root, whose parts need not exist.
func ResolveIn(pid int32, inside string) string {
	const maxLinks = 40 // the kernel's
	root := Root(pid)
	resolved, rest := "/", strings.Split(inside, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(root + next)
		switch {
		case err != nil || next == "/":
			resolved = next
			continue
		case links == maxLinks:
			return filepath.Join(next, "too many links") // which leads nowhere, in any root
		case filepath.IsAbs(target):
			resolved = "/"
		}
		links++
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved
}
