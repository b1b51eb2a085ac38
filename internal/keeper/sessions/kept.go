package sessions

import (
	"errors"
	"fmt"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/tracefs"
)

// The name of a kept session is spelled by the fields of its mark, one for each
// byte: "n0_119" is a "w" in the first place.
const keptField = "n%d_%d"

// KeptName returns the name that a session is kept under, or "".
func KeptName(fs *tracefs.FS, id ID) string {
	format, _ := fs.Format(id.keptMark())
	var name []byte
	for _, field := range format.Fields {
		var place, char uint8
		if _, err := fmt.Sscanf(field.Name, keptField, &place, &char); err == nil {
			name = append(name, char)
		}
	}
	return string(name)
}

// MarkKept marks a session as kept under a name or, for "", as not kept.
func MarkKept(fs *tracefs.FS, id ID, name string) error {
	mark := id.keptMark()
	if name == "" {
		return fs.Delete(mark)
	}
	if err := wire.CheckKeptName(name); err != nil {
		return err
	}
	lock, err := fs.LockInstances() // which keeps other keepers from taking any name
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	groups, err := fs.Groups()
	if err != nil {
		return err
	}
	for _, group := range groups {
		if other, ours := sessionOf(group); ours && other != id && KeptName(fs, other) == name {
			return wire.NameTaken(name)
		}
	}
	line := fmt.Sprintf("p:%s /proc/self/exe:0", mark)
	for place, char := range []byte(name) {
		line += " " + fmt.Sprintf(keptField, place, char) + `=\0:u8`
	}
	if err := errors.Join(fs.Delete(mark), fs.Define(mark, []string{line})); err != nil {
		return fmt.Errorf("cannot mark the session as kept: %w", err)
	}
	return nil
}
