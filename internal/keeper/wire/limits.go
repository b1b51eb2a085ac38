package wire

import (
	"fmt"
	"strings"

	"probesh/internal/probe"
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

// CheckSize says why a record of the event could outgrow the page in which the kernel
// builds it. Of the kernel's strings, only the thread's name has a bound.
func (e *Event) CheckSize() error {
	const most, threadName = 3072, 4 + 16
	size := 0
	for i, field := range e.Fields {
		if field.Type.Kind != probe.String {
			size += field.Type.Size * max(1, field.Count)
			continue
		}
		size += threadName
		for _, site := range e.Sites {
			if site.Fetches[i].Op != probe.OpThreadName || field.Count != 0 {
				return fmt.Errorf("the field %s is a string with no bound", field.Name)
			}
		}
	}
	if size > most {
		return fmt.Errorf("its values take %d bytes, and a record has room for %d", size, most)
	}
	return nil
}
