package userdirs

import (
	"os"
	"path/filepath"
)

// CacheHome is the user's folder for what a program can make again:
// $XDG_CACHE_HOME, or its default.
func CacheHome() (string, error) {
	if cache := os.Getenv("XDG_CACHE_HOME"); filepath.IsAbs(cache) {
		return cache, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".cache"), err
}
