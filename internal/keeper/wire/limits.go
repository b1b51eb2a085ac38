package wire

import (
	"fmt"
	"strings"
)

// CheckKeptName says what is wrong with a name for a kept session. The name is
// written into a probe's definition, and is that of a file.
func CheckKeptName(name string) error {
	const longest, allowed = 40, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
	if name == "" || len(name) > longest || name[0] == '.' || strings.Trim(name, allowed) != "" {
		return fmt.Errorf("%q cannot name a session; use up to %d letters, digits, '_', '-' and '.'", name, longest)
	}
	return nil
}

// CheckBufferKB says what is wrong with a size for each CPU's buffer.
func CheckBufferKB(kb int) error {
	const least, most = 8, 1 << 20
	if kb < least || kb > most {
		return fmt.Errorf("a buffer of %d KiB is out of range; ask for %d to %d", kb, least, most)
	}
	return nil
}

// NameTaken is the error for keeping a session under another's name.
func NameTaken(name string) error {
	return fmt.Errorf("a session is already kept as %q; "+
		"end it with `probesh clean --kept %[1]s`, or choose another name", name)
}
