package toolchain

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// This file asks each compiler which files it read, so that the cache notices a change to
// one outside the op's folder.

// goFiles lists the sources and go.mod of each package that can change: all but the
// standard library and the modules of a fixed version.
const goFiles = `{{if and .Module (not (or .Module.Replace .Module).Version)}}{{.Module.GoMod}}
{{range .GoFiles}}{{$.Dir}}/{{.}}
{{end}}{{range .EmbedFiles}}{{$.Dir}}/{{.}}
{{end}}{{end}}`

func goInputs(run runner, _ string) ([]string, error) {
	list, err := run("list", "-deps", "-buildvcs=false", "-f", goFiles, ".")
	return strings.Split(list, "\n"), err
}

// makeWord is a path in a Makefile rule, whose spaces are escaped.
var makeWord = regexp.MustCompile(`(?:\\ |\S)+`)

// rustInputs reads the Makefile rule that Cargo writes beside the module.
func rustInputs(_ runner, scratch string) (files []string, err error) {
	release := filepath.Join(scratch, rustTarget, "release")
	entries, err := os.ReadDir(release)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".d" {
			rule, err := os.ReadFile(filepath.Join(release, entry.Name()))
			if err != nil {
				return nil, err
			}
			for _, word := range makeWord.FindAllString(string(rule), -1) {
				files = append(files, strings.ReplaceAll(word, `\ `, " "))
			}
		}
	}
	return files, err
}

const headerLog = "headers"

// headerLogEnv has clang list the headers of all its sources in one file.
func headerLogEnv(scratch string) []string {
	return []string{"CC_PRINT_HEADERS=1", "CC_PRINT_HEADERS_FILE=" + filepath.Join(scratch, headerLog)}
}

func cInputs(_ runner, scratch string) ([]string, error) {
	list, _ := os.ReadFile(filepath.Join(scratch, headerLog)) // An op may include nothing.
	// Clang's own headers have absolute paths, and are missing where only the cache is installed.
	return slices.DeleteFunc(strings.Split(string(list), "\n"), func(name string) bool {
		return strings.Contains(filepath.ToSlash(name), "/lib/clang/")
	}), nil
}

// outsideOf keeps the files that exist outside both folders, as paths from dir.
func outsideOf(files []string, dir, scratch string) (outside []string) {
	dir, _ = filepath.Abs(dir) // If it fails, so does Rel, and paths stay absolute.
	for _, file := range files {
		if relative, err := filepath.Rel(dir, file); err == nil {
			if strings.HasPrefix(file, scratch) {
				continue
			}
			file = relative
		}
		if info, err := os.Stat(from(dir, file)); err == nil && !info.IsDir() && !filepath.IsLocal(file) {
			outside = append(outside, file)
		}
	}
	slices.Sort(outside)
	return slices.Compact(outside)
}

func from(dir, file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(dir, file)
}
