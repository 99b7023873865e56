package config

import (
	"os"
	"path/filepath"
)

// Resolve makes a path relative to dir, or to the home folder if its first element
// is ~. An empty path stays empty.
func Resolve(dir, path string) (string, error) {
	switch {
	case path == "" || filepath.IsAbs(path):
		return path, nil
	case path[0] == '~' && (len(path) == 1 || os.IsPathSeparator(path[1])):
		home, err := os.UserHomeDir()
		return filepath.Join(home, path[1:]), err
	}
	return filepath.Join(dir, path), nil
}
