package heapwatch

import (
	"slices"
	"testing"
)

func TestTheWaysInWhichAScriptNamesALibrary(t *testing.T) {
	for script, want := range map[string]string{
		`LD_PRELOAD=/opt/libx.so:liby.so exec app`:                  "/opt/libx.so",
		"#!/bin/sh\r\nLD_PRELOAD=\"$(dirname \"$0\")/libx.so\"\r\n": "bin/libx.so",
		"LIB=/opt/app/lib\nexport LD_PRELOAD=${LIB}/libx.so":        "/opt/app/lib/libx.so",
		`LD_PRELOAD=${PRELOAD:-/opt/libx.so}`:                       "/opt/libx.so",
		`os.environ["LD_PRELOAD"] = here + '/../lib/libx.so'`:       "lib/libx.so",
		`LD_PRELOAD="$HOME/libx.so"`:                                "/home/ada/libx.so",
		"cd build && ./app":                                         "build/app",
	} {
		words := mentions{environment: map[string]string{"HOME": "/home/ada"}}
		words.add(script)
		if got := words.candidates("bin"); !slices.Contains(got, want) {
			t.Errorf("%q names %s, which is not among %q", script, want, got)
		}
	}
}

func FuzzMentions(f *testing.F) {
	f.Add("#!/bin/sh\n# libno.so\nLD_PRELOAD=$(config --libdir)/libx.so.$(config --revision) exec \"$@\"")
	f.Fuzz(func(t *testing.T, script string) {
		var words mentions
		words.add(script)
		if n := len(words.candidates("bin")); n > 50*mostMentions {
			t.Errorf("there are %d candidates", n)
		}
	})
}
