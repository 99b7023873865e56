// Package filetype takes the first bytes of a file and gives words for what it is. Readers
// call it to name a file that was given by mistake.
package filetype

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// signatures are the beginnings of files that get mistaken for models or tensors.
var signatures = []struct{ prefix, what string }{
	{"version https://git-lfs", "a Git LFS pointer; `git lfs pull` fetches the file itself"},
	{"PK\x03\x04", "a zip archive, such as a PyTorch checkpoint; torch.onnx.export converts those"},
	{"GGUF", "a GGUF file; as a target, its name must end in .gguf"},
	{"\x89HDF", "an HDF5 file, such as a Keras model"},
	{"\x93NUMPY", "a NumPy array"},
	{"\x1f\x8b", "a gzip archive"},
	{"\x00asm", "a WebAssembly module"},
	{"\xd0\xcf\x11\xe0", "a Microsoft Office file"},
	{"%PDF", "a PDF document"},
	{"\x89PNG", "a PNG picture"},
	{"\xff\xd8\xff", "a JPEG picture"},
	{"GIF8", "a GIF picture"},
	{"II*\x00", "a TIFF picture"},
	{"MM\x00*", "a TIFF picture"},
}

// HeadBytes is how much of a file [Identify] needs.
const HeadBytes = 512

// Identify says what a file is from its first bytes, as in "a gzip archive", or returns "".
func Identify(head []byte) string {
	if len(head) == 0 {
		return "an empty file"
	}
	for _, signature := range signatures {
		if bytes.HasPrefix(head, []byte(signature.prefix)) {
			return signature.what
		}
	}
	text := strings.TrimSpace(strings.TrimPrefix(string(head), "\ufeff"))
	lower := strings.ToLower(text)
	switch {
	case strings.HasPrefix(text, "<") && (strings.Contains(lower, "<html") || strings.Contains(lower, "<!doctype html")):
		return "an HTML page; download the file itself, not the page that shows it"
	case len(head) > 2 && head[0] == 0x80 && head[1] >= 2 && head[1] <= 5:
		return "a Python pickle, such as a PyTorch checkpoint; torch.onnx.export converts those"
	case len(head) > 9 && string(head[8:10]) == `{"` && binary.LittleEndian.Uint64(head) < 1<<32:
		return "a safetensors file, which holds weights but no graph"
	case len(head) > 7 && string(head[4:8]) == "ORTM":
		return "a model in ONNX Runtime's own format (.ort)"
	case len(head) > 7 && string(head[4:8]) == "TFL3":
		return "a TensorFlow Lite model"
	case len(head) > 11 && string(head[8:12]) == "WEBP":
		return "a WebP picture"
	case len(head) > 7 && string(head[4:8]) == "ftyp":
		return "a HEIC or AVIF picture, or a video"
	case isText(text):
		return fmt.Sprintf("text that starts %.40q", text)
	}
	return ""
}

func isText(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return r == utf8.RuneError || !unicode.IsPrint(r) && !unicode.IsSpace(r)
	})
}
