package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/task"
)

func TestRunTranscribes(t *testing.T) {
	model, h := inTask(t, checkpointtest.Whisper())
	w := must(task.NewTranscriber(t.Context(), h, model))
	must(0, os.Mkdir("talks", 0o777))
	write(t, "talks/notes.txt", "no recording")
	var printed, texts, files string
	for i, name := range []string{"a.wav", "b.WAV", "c.wav", "d.wav", "e.mp3"} { // two runs, and a file of the wrong name
		audio, text := checkpointtest.Recording(2.5-float64(i)/2), ""
		write(t, "talks/"+name, string(audio))
		for s, err := range w.Transcribe(t.Context(), audio) {
			must(0, err)
			if text == "" {
				printed += "talks" + string(os.PathSeparator) + name + " (" + s.Language + ")\n"
			}
			printed, text, files = printed+segmentLine(s.Start.Seconds(), s.End.Seconds(), s.Text), text+s.Text, files+name[:1]
		}
		texts += strings.TrimSpace(text) + "\n"
	}
	const warning = "  (the model ran out of tokens, so some text is missing)\n"
	if got := tenon(t, "run", model, "-i", "audio=talks").prints("  0:00:00.").stdout; strings.ReplaceAll(got, warning, "") != printed {
		t.Errorf("got\n%swant\n%s", got, printed)
	}
	tenon(t, "run", model, "-i", "talks/e.mp3", "--set", "language=de", "--set", "max_tokens=1").prints("(de)", "0:00:00.00 - 0:00:00.50", warning)

	tenon(t, "run", model, "-i", "talks", "-o", "all.txt").prints()
	if got := string(must(os.ReadFile("all.txt"))); got != texts {
		t.Errorf("got %q, want %q", got, texts)
	}
	tenon(t, "run", model, "-i", "talks", "-o", "all.csv").prints()
	if got := readCSV("all.csv"); len(got) != 6 || strings.Join(got[0], " ") != "file text language finish_reason" {
		t.Errorf("got %q", got)
	}
	tenon(t, "run", model, "-i", "talks", "--output", "row,start,segment", "-o", "segments.csv").prints()
	got := ""
	for _, line := range readCSV("segments.csv")[1:] {
		if got += line[0][6:7]; line[0][6]-'a' != line[1][0]-'0' {
			t.Errorf("the file and the row differ in %q", line)
		}
	}
	if got != files {
		t.Errorf("the segments are of the files %s, want %s", got, files)
	}

	write(t, "talks/f.m4a", "\x00\x00\x00\x18ftypM4A ")
	tenon(t, "run", model, "-i", "talks", "-o", "all.csv").fails(1, "f.m4a", "M4A", "convert it")
	tenon(t, "run", model).fails(1, "-i audio=FILE_OR_FOLDER")
	tenon(t, "plan", model).prints("encoder", "model")
}
