package datafile

import (
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/format/textfile"
)

// maxConversation is the most bytes of a file that is one conversation.
const maxConversation = 16 << 20

// Conversations lists the JSON in a file without parsing it: each line of a .jsonl file, or the whole of any other.
// The caller closes the list.
func Conversations(path string) (*List, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	list := &List{file: file}
	list.Rows = func(yield func(Row, error) bool) {
		if extension(path) != ".jsonl" {
			text, err := textfile.Read(file, maxConversation)
			yield(Row{Text: text, File: path}, inFile(path, err))
			return
		}
		number := 0
		for line, err := range textfile.Lines(countingReader{file, &list.Done}) {
			if number++; (err != nil || strings.TrimSpace(line) != "") && !yield(Row{Text: line, File: path, Line: number}, inFile(path, err)) {
				return
			}
		}
	}
	return list, nil
}
