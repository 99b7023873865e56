package datafile

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"github.com/tenon-runtime/tenon/host/internal/config"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// open expands the ~ of NAME=~/FILE, which a shell leaves alone.
func open(path string) (*os.File, error) {
	switch {
	case path == Stdin && runtime.GOOS == "windows":
		return os.Stdin, nil
	case path == Stdin: // Closing os.Stdin itself would not end a read that waits.
		return os.Open(fmt.Sprint("/dev/fd/", os.Stdin.Fd()))
	}
	resolved, err := config.Resolve("", path)
	if err != nil {
		return nil, err
	}
	return os.Open(resolved)
}

// Stat describes the file that a path would open, or returns nil.
func Stat(path string) (info os.FileInfo) {
	if path == Stdin {
		info, _ = os.Stdin.Stat()
		return info
	}
	resolved, _ := config.Resolve("", path)
	info, _ = os.Stat(resolved)
	return info
}

var (
	// documentExtensions are usual for files of text, and end no word or domain that is.
	documentExtensions = strings.Fields(".md .rst .text .log .dat .tab .ndjson .xml .html .htm .yaml .yml .srt .vtt .tex .rtf " +
		".pdf .doc .docx .odt .pptx .epub .parquet .arrow .feather .pkl .gz .bz2 .xz .zst .zip")
	startsURL  = regexp.MustCompile(`^(\w+://|[\w-]+(\.[\w-]+)+/)`)
	startsPath = regexp.MustCompile(`^((\.\.?|~|data|datasets?)[/\\].|/[^/]+/|[A-Za-z]:\\)`)
)

// LooksLikePath reports whether text was surely meant as a path, though no such file may exist.
func LooksLikePath(text string) bool {
	if strings.ContainsFunc(text, unicode.IsSpace) || startsURL.MatchString(text) {
		return false
	}
	if slash := strings.IndexAny(text, `/\`); slash > 0 && slash < len(text)-1 {
		if info := Stat(text[:slash]); info != nil && info.IsDir() {
			return true
		}
	}
	kind := extension(text)
	isDocument := slices.Contains(documentExtensions, kind) || slices.Contains(workbookExtensions, kind)
	return text == Stdin || startsPath.MatchString(text) || isDocument && len(text) > len(kind)
}
