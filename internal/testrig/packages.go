package testrig

import (
	"os"
	"path/filepath"
	"testing"
)

// packageRoot returns a folder with a copy of each file, at the name that it has in a package.
func packageRoot(t testing.TB, output string, files map[string]string) string {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(output), 0o755))
	root := t.TempDir()
	for name, source := range files {
		Tool(t, root, "install", "-D", source, name)
	}
	return root
}

// APK writes a package as Alpine's abuild does: a signature, a description and
// the files, each a gzip stream, of which only the last ends its tar archive.
// files maps names in the package to the paths of their contents.
func APK(t testing.TB, path string, files map[string]string) {
	t.Helper()
	Tool(t, packageRoot(t, path, files), "sh", "-ec", `
		echo 'pkgname = test' >.PKGINFO; echo unsigned >.SIGN.RSA.test.rsa.pub
		{
			for part in .SIGN.RSA.test.rsa.pub .PKGINFO; do tar -b1 -cf - $part | head -c -1024 | gzip; done
			tar --format=pax --sort=name -cf - * | gzip
		} >"$0"`, path)
}

// Deb is like APK, for a package that dpkg-deb compresses in the given way.
// fields are further lines of its description.
func Deb(t testing.TB, path, compression, fields string, files map[string]string) {
	t.Helper()
	root := packageRoot(t, path, files)
	control := "Package: test\nVersion: 1\nArchitecture: all\nMaintainer: nobody\nDescription: test\n" + fields
	Tool(t, root, "install", "-d", "-m", "755", "DEBIAN")
	Must(t, os.WriteFile(filepath.Join(root, "DEBIAN", "control"), []byte(control), 0o644))
	Tool(t, "", "dpkg-deb", "-Z"+compression, "-z1", "--build", root, path)
}
