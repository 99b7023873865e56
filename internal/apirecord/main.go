// Command apirecord prints the module's exported API, one fact a line. CI compares it
// with api.txt, so that a review shows every change. After a deliberate one:
//
//	go run ./internal/apirecord > api.txt
package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
)

const module = "github.com/tenon-runtime/tenon/"

func main() {
	packages, err := load()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Join(describe(packages), "\n"))
}

// load reads the public packages from what the compiler exports of them.
func load() (packages []*types.Package, err error) {
	listed, err := list("-f", `{{if and (ne .Name "main") .GoFiles}}{{.ImportPath}}{{end}}`, module+"...")
	if err != nil {
		return nil, err
	}
	public := slices.DeleteFunc(listed, func(path string) bool { return path == "" || isInternal(path) })
	compiled, err := list(append([]string{"-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, public...)...)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for _, line := range compiled {
		path, file, _ := strings.Cut(line, " ")
		files[path] = file
	}
	exports := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(files[path])
	})
	for _, path := range public {
		p, err := exports.Import(path)
		if err != nil {
			return nil, err
		}
		packages = append(packages, p)
	}
	return packages, nil
}

func list(arguments ...string) ([]string, error) {
	command := exec.Command("go", append([]string{"list"}, arguments...)...)
	command.Env = append(os.Environ(), "GOOS=linux", "GOARCH=amd64") // so that every machine agrees
	command.Stderr = os.Stderr
	output, err := command.Output()
	return strings.Split(string(output), "\n"), err
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }
