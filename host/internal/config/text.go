package config

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadText reads a UTF-8 or UTF-16 file of at most limit bytes. The result is UTF-8
// with LF line ends and no byte-order mark.
func ReadText(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err != nil {
		return "", err
	}
	return DecodeText(path, data, limit)
}

// DecodeText is [ReadText] for the content of a file.
func DecodeText(path string, data []byte, limit int) (string, error) {
	if len(data) > limit {
		return "", fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(unmarkedDecoder(data)), data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) {
			return "", fmt.Errorf("%s:%d: the text is not UTF-8 or UTF-16: save the file as UTF-8", path, i+1)
		} else if strings.Contains(line, "\x00") {
			return "", fmt.Errorf("%s:%d: the line has a zero byte, so the text is not UTF-8 or UTF-16, or is damaged", path, i+1)
		}
	}
	return text, nil
}

// unmarkedDecoder tells UTF-16 that has no byte-order mark by the zero half of its
// first character, which is ASCII in TOML and in JSON.
func unmarkedDecoder(data []byte) transform.Transformer {
	switch bytes.IndexByte(data, 0) {
	case 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case 1:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.Nop
}
