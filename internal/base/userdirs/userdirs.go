// Package userdirs names the folders in which probesh keeps a user's files.
package userdirs

import (
	"os"
	"path/filepath"
)

// StateHome is the user's folder for what a program remembers between runs:
// $XDG_STATE_HOME, or its default.
func StateHome() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return state, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}
