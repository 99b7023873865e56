package client

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// forwarded are the prefixes of the variables that a third party's plugin gets. The
// rest may be secrets, such as HF_TOKEN.
var forwarded = []string{
	"PATH=", "HOME=", "TMPDIR=", "LANG=", "LC_", "XDG_", "LD_LIBRARY_PATH=", "DYLD_", "CUDA_", "NVIDIA_", "CUBLASLT_",
	"SYSTEMROOT=", "TEMP=", "TMP=", "USERPROFILE=", "LOCALAPPDATA=",
	"GODEBUG=", "GOMAXPROCS=", "GOTRACEBACK=", "TENON_DEVICE_",
}

// Executable returns the launch of a plugin that has the given path, or name on PATH.
func Executable(plugin string, args []string) (Launch, error) {
	path, err := exec.LookPath(plugin)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	return Launch{Path: path, Args: append([]string{path}, args...), Env: slices.DeleteFunc(os.Environ(), isPrivate)}, err
}

func isPrivate(variable string) bool {
	variable = strings.ToUpper(variable) // Windows has Path and SystemRoot
	return !slices.ContainsFunc(forwarded, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}

// Setenv adds variables to the child's environment, or replaces them.
func (l *Launch) Setenv(variables map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		l.Env = append(slices.Clip(l.Env), name+"="+variables[name]) // the last of a name wins
	}
}
