package testrig

import (
	"path/filepath"
	"testing"
)

// LatestRelease is the commit that users' scripts and commands are written against.
const LatestRelease = "cfde219"

// Release returns a folder that holds the source of a release, and the
// probesh that is built from it. It takes the repository's history.
func Release(t testing.TB, commit string) string {
	t.Helper()
	root := filepath.Dir(Tool(t, "", "go", "env", "GOMOD"))
	return buildOnce(t, commit, func(dir string) (string, error) {
		for _, step := range [][]string{
			// Under sudo, the repository is another user's.
			{"git", "-c", "safe.directory=" + root, "-C", root, "archive", "-o", dir + "/source.tar", commit},
			{"tar", "-xf", "source.tar"},
			// Without optimisation it compiles in less time than the tests could save.
			{"go", "build", "-buildvcs=false", "-gcflags=probesh/...=-N -l", "-o", "probesh", "./cmd/probesh"},
		} {
			if _, err := output(dir, []string{"CGO_ENABLED=0"}, step...); err != nil {
				return "", err
			}
		}
		return dir, nil
	})
}
