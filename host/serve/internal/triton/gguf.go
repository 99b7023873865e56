package triton

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/pipeline"
)

// ggufPart ends the names of a split model's files.
var ggufPart = regexp.MustCompile(`-(\d{5})-of-\d{5}\.gguf$`)

// GGUFs returns the models among a folder's GGUF files. It leaves out the later parts of a split
// model, and the projectors for pictures that llama.cpp keeps beside a model.
func GGUFs(dir string) (files []string) {
	entries, _ := os.ReadDir(dir) // Open reports a folder that cannot be read
	for _, entry := range entries {
		name := entry.Name()
		part := ggufPart.FindStringSubmatch(name)
		if pipeline.IsGGUF(name) && name[0] != '.' && !strings.Contains(name, "mmproj") && (part == nil || part[1] == "00001") {
			files = append(files, filepath.Join(dir, name))
		}
	}
	return files
}

// Unsplit returns the name that a GGUF file would have if its model were in one part.
func Unsplit(file string) string { return ggufPart.ReplaceAllString(file, ".gguf") }
