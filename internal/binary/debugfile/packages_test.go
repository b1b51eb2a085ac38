package debugfile_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"probesh/internal/binary/debugfile"
	"probesh/internal/testrig"
)

func (b build) apk(t *testing.T, path string) string {
	files := map[string]string{"usr/lib/debug/usr/bin/prog.debug": b.debug}
	testrig.APK(t, path, files)
	return path
}

func (b build) deb(t *testing.T, path, compression string) string {
	name := "usr/lib/debug/.build-id/" + b.BuildID[:2] + "/" + b.BuildID[2:] + ".debug"
	testrig.Deb(t, path, compression, "Build-Ids: "+b.BuildID+"\n", map[string]string{name: b.debug})
	return path
}

// watching returns a finder that notes the packages that it reads.
func watching(given string, read *[]string) debugfile.Finder {
	x := finder(given)
	x.Unpack = func(path string) debugfile.Transfer {
		*read = append(*read, filepath.Base(path))
		return debugfile.Unwatched()
	}
	return x
}

func TestEachKindOfPackage(t *testing.T) {
	b, other, dir := newBuild(t, "1"), newBuild(t, "2"), t.TempDir()
	packages := []string{b.apk(t, dir+"/a.apk")}
	for _, compression := range []string{"xz", "gzip", "zstd", "none"} {
		packages = append(packages, b.deb(t, dir+"/"+compression+".deb", compression))
	}
	for _, path := range packages {
		emptyCache(t)
		b.found(t)(finder(path).InGiven(b.File))
		refused(t, other.BuildID, b.BuildID, filepath.Base(path))(finder(path).InGiven(other.File))
	}
}

func TestFolderOfBuilds(t *testing.T) {
	cache, dir := emptyCache(t), t.TempDir()
	builds := []build{newBuild(t, "1"), newBuild(t, "2"), newBuild(t, "3")}
	builds[0].apk(t, dir+"/old/prog-dbg-1.apk")
	builds[1].deb(t, dir+"/prog-dbgsym_2.deb", "gzip")
	builds[2].apk(t, dir+"/prog-dbg-3.apk")
	testrig.Must(t, os.WriteFile(dir+"/broken.apk", []byte("<html>"), 0o600))

	var read []string
	builds[0].found(t)(watching(dir, &read).InGiven(builds[0].File))
	if unpacked, _ := filepath.Glob(cache + "/unpacked-*"); len(unpacked) != 1 {
		t.Errorf("unpacked: %v", unpacked)
	}
	read = nil
	builds[0].found(t)(watching(dir, &read).InGiven(builds[0].File))
	if len(read) > 0 {
		t.Errorf("the second search read %v", read)
	}

	missing := newBuild(t, "4")
	refused(t, missing.BuildID, builds[0].BuildID, builds[1].BuildID, builds[2].BuildID, "prog-dbg-3.apk", "broken.apk")(
		finder(dir).InGiven(missing.File))

	// Every package is listed by now, so the one that has a file is the only one read.
	t.Setenv("PROBESH_DEBUG_PATH", dir)
	builds[1].found(t)(watching("", &read).Unasked(builds[1].File))
	if !slices.Equal(read, []string{"prog-dbgsym_2.deb"}) {
		t.Errorf("read %v", read)
	}

	// A package that is built again under its name is another package.
	missing.apk(t, dir+"/prog-dbg-3.apk")
	missing.found(t)(finder(dir).InGiven(missing.File))
}

func TestNamesakeDoesNotHideTheFile(t *testing.T) {
	emptyCache(t)
	b, other, path := newBuild(t, "1"), newBuild(t, "2"), t.TempDir()+"/both.apk"
	testrig.APK(t, path, map[string]string{"a/prog.debug": other.debug, "b/prog": b.Path, "c/prog.debug": b.debug})
	b.found(t)(finder(path).InGiven(b.File))
	if code, err := finder(path).WithCode(b.BuildID, "/usr/bin/prog"); err != nil || code.DebugOnly() {
		t.Errorf("did not find the program: %v", err)
	}
}

func TestUnpackingWritesOnlyInTheCache(t *testing.T) {
	cache, b, outside := emptyCache(t), newBuild(t, "1"), t.TempDir()
	shell(t, b.dir, "ln -s "+outside+" link && tar -cPf a.tar link && for name in link/a ../../a "+outside+"/a; do "+
		"tar -rPf a.tar --transform \"s|.*|$name|\" dbg/prog.debug; done; gzip <a.tar >a.apk")
	b.found(t)(finder(b.dir + "/a.apk").InGiven(b.File))
	inOutside, _ := os.ReadDir(outside)
	besideCache, _ := os.ReadDir(filepath.Dir(cache))
	inCache, _ := os.ReadDir(cache)
	if len(inOutside) != 0 || len(besideCache) != 1 || len(inCache) != 2 {
		t.Errorf("written: %v outside, %v beside the cache, %v in it", inOutside, besideCache, inCache)
	}
}

func TestBadPackages(t *testing.T) {
	cache, b := emptyCache(t), newBuild(t, "1")
	b.apk(t, b.dir+"/good.apk")
	b.deb(t, b.dir+"/good.deb", "xz")
	shell(t, b.dir, `head -c -900 good.apk >short.apk; head -c -900 good.deb >short.deb; : >empty.deb
		{ head -c -8 good.apk; printf XXXX; tail -c 4 good.apk; } >checksum.apk; echo ADBd >v3.apk
		truncate -s 2M zeros; tar -czf large.apk zeros
		truncate -s 900K zeros; tar --hard-dereference -czf many.apk zeros zeros zeros zeros zeros`)
	t.Setenv("PROBESH_CACHE_MB", "1")
	for name, want := range map[string]string{
		"short.apk": "unexpected EOF", "short.deb": "get it again", "empty.deb": "neither", "checksum.apk": "checksum",
		"v3.apk": "apk extract", "large.apk": "$PROBESH_CACHE_MB", "many.apk": "$PROBESH_CACHE_MB",
	} {
		refused(t, name, want)(finder(b.dir + "/" + name).InGiven(b.File))
		if left, _ := os.ReadDir(cache); len(left) > 0 {
			t.Errorf("%s left %v in the cache", name, left)
		}
	}
	t.Setenv("XDG_CACHE_HOME", "/dev/null")
	refused(t, "$XDG_CACHE_HOME")(finder(b.dir + "/good.apk").InGiven(b.File))
}

func TestInterruptedUnpacking(t *testing.T) {
	emptyCache(t)
	b := newBuild(t, "1")
	x := finder(b.apk(t, b.dir+"/a.apk"))
	x.Unpack = func(string) debugfile.Transfer {
		ctx, cancel := context.WithCancel(t.Context())
		return debugfile.Transfer{Context: ctx, Progress: func(_, _ int64) { cancel() }, End: cancel}
	}
	if _, err := x.InGiven(b.File); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
	b.found(t)(finder(x.Given).InGiven(b.File))
}

// FuzzPackage gives any bytes as a package. Only the right file may come of them.
func FuzzPackage(f *testing.F) {
	b, files := newBuild(f, "1"), map[string]string{}
	files["prog.debug"] = b.debug
	testrig.APK(f, b.dir+"/seed.apk", files)
	testrig.Deb(f, b.dir+"/seed.deb", "none", "", files)
	testrig.Deb(f, b.dir+"/seed-xz.deb", "xz", "", files)
	for _, name := range []string{"seed.apk", "seed.deb", "seed-xz.deb"} {
		seed, err := os.ReadFile(filepath.Join(b.dir, name))
		testrig.Must(f, err)
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		path := emptyCache(t) + ".deb"
		t.Setenv("PROBESH_CACHE_MB", "4")
		testrig.Must(t, os.WriteFile(path, data, 0o600))
		if debug, err := finder(path).InGiven(b.File); err == nil {
			defer debug.Close()
			if debug.BuildID != b.BuildID {
				t.Errorf("took a file with build-id %s", debug.BuildID)
			}
		}
	})
}
