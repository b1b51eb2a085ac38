package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"probesh/internal/testrig"
)

// TestValues fetches arguments and results from the programs in
// testdata/values, whose comments give the right values.
func TestValues(t *testing.T) {
	t.Parallel()
	for _, build := range []string{
		"values.c gcc -O0 -gdwarf-4",
		"values.c gcc -O0 -gdwarf-5 -fstack-protector-all -fcf-protection -no-pie",
		"values.c gcc -O1 -gdwarf-4 -fuse-ld=lld",
		"values.c gcc -O2 -gdwarf-5 -gz",
		"values.c clang -O0 -gdwarf-5 -fuse-ld=lld",
		"values.c clang -O2 -gdwarf-4",
		"values.cc g++ -O0 -gdwarf-4 -fdebug-types-section",
		"values.cc g++ -O2 -gdwarf-5 -flto",
		"values.cc clang++ -O0 -gdwarf-5 -std=c++17 -fomit-frame-pointer",
		"values.cc clang++ -O1 -gdwarf-5 -std=c++17 -fuse-ld=lld",
		"containers.cc g++ -O0 -g",
		"containers.cc clang++ -O2 -g -std=c++17",
		"strings.cc g++ -O2 -g -std=c++17",
		"strings.cc g++ -O0 -g -std=c++17 -D_GLIBCXX_USE_CXX11_ABI=0",
		"strings.cc clang++ -O0 -g -std=c++17",
		"strings.cc clang++ -O2 -g -std=c++17 -stdlib=libc++",
		"hooks.c clang -O0 -g -finstrument-functions",
		"hooks.c clang -O0 -g -pg",
		"hooks.c clang -O0 -g -fsanitize-coverage=trace-pc-guard,inline-bool-flag -fno-sanitize-link-runtime",
		"hooks.c clang -O2 -g -finstrument-functions",
		"hooks.c gcc -O0 -g -pg -finstrument-functions -fsanitize-coverage=trace-pc --coverage",
		"values.rs rustc -g",
		"values.rs rustc -g -Copt-level=3",
		"values.go go",
	} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			checkValues(t, build)
		})
	}
}

func checkValues(t *testing.T, build string) {
	words := strings.Fields(build)
	source := filepath.Join("testdata/values", words[0])
	program := testrig.Compile(t, testrig.Fixture{Files: []string{source}, Compiler: words[1], Flags: words[2:]})
	level := "optimised"
	if strings.Contains(build, "-O0") || strings.HasSuffix(build, "rustc -g") {
		level = "unoptimised"
	}
	result := testrig.Run(t, "testdata/values/check.star", program, source, level)
	if result.Status != 0 || !strings.HasSuffix(result.Stdout, " probes are right\n") {
		t.Errorf("exit status %d: %s%s", result.Status, result.Stdout, result.Stderr)
	}
}
