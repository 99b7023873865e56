package cli

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/internal/format/datafile"
	"github.com/tenon-runtime/tenon/host/task"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
)

// longLines has enough texts for three runs, all different but for a blank one now and then.
func longLines() (lines []string) {
	for i := range 1100 {
		lines = append(lines, fmt.Sprintf("é%d ab, %d", i, i*i%97))
		if i%400 == 111 {
			lines[i] = ""
		}
	}
	return lines
}

// inTask moves to an empty folder, and returns a checkpoint's path and a host that gives the expected answers.
func inTask(t *testing.T, c *checkpointtest.Checkpoint) (string, *host.Host) {
	t.Chdir(t.TempDir())
	h := must(host.Open(t.Context(), host.Config{}))
	t.Cleanup(func() { _ = h.Close() })
	return c.Dir(t), h
}

// readBack reads an output file as it would be read for an input.
func readBack[T tensor.Element](t *testing.T, path, name string, dtype abi.DType) []T {
	t.Helper()
	in := datafile.Inputs{Ports: []datafile.Port{{Name: name, DType: dtype}}, Values: tensor.Map{}}
	if err := in.AddNamedFile(name, path); err != nil {
		t.Fatal(err)
	}
	return must(tensor.Read[T](in.Values[name]))
}

func expectClose(t *testing.T, what string, got, want []float32) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }) {
		t.Errorf("%s: got %d numbers, which differ from the %d expected", what, len(got), len(want))
	}
}

func TestLongFileGoesToEveryFormatInOrder(t *testing.T) {
	model, h := inTask(t, checkpointtest.Embedder())
	lines := longLines()
	want := slices.Concat(must(must(task.NewEmbedder(t.Context(), h, model)).Embed(t.Context(), lines))...)
	write(t, "lines.txt", strings.Join(lines, "\r\n")+"\r\n\r\n")
	for extension := range strings.FieldsSeq(datafile.OutputExtensions()) {
		tenon(t, "run", model, "-i", "text=lines.txt", "-o", "v"+extension).prints()
		expectClose(t, extension, readBack[float32](t, "v"+extension, "embedding", abi.Float32), want)
	}
	if files := must(os.ReadDir(".")); len(files) != 1+len(strings.Fields(datafile.OutputExtensions())) {
		t.Errorf("left %v", files)
	}

	var table, records strings.Builder
	table.WriteString("id;Body\n")
	for i, line := range lines {
		fmt.Fprintf(&table, "%d;%s\n", i, line)
		fmt.Fprintf(&records, "{\"id\": %d, \"text\": %q}\n", i, line)
	}
	write(t, "t.csv", table.String())
	write(t, "t.jsonl", records.String())
	write(t, "t.json", must(json.Marshal(lines)))
	write(t, "notes.md", strings.Join(lines, "\n"))
	save(t, "t.npy", vector(lines...))
	for _, input := range [][]string{{"t.csv", "--columns", "body"}, {"t.jsonl"}, {"text=t.json"}, {"text=notes.md"}, {"t.npy"}} {
		tenon(t, append([]string{"run", model, "-o", "v.npy", "-i"}, input...)...).prints()
		expectClose(t, input[0], readBack[float32](t, "v.npy", "embedding", abi.Float32), want)
	}
	tenon(t, "run", model, "-i", "t.csv").fails(exitFailure, `t.csv: expected a header that names a column "text"`, "--columns")
}

func TestBadRowIsNamedAndLeavesTheOldFile(t *testing.T) {
	model, _ := inTask(t, checkpointtest.Embedder())
	lines := longLines()
	lines[1050] = strings.Repeat("a", checkpointtest.MaxTokens)
	write(t, "long.txt", strings.Join(lines, "\n"))
	write(t, "long.csv", "Title\nid;text\n0;\"a\nb\"\n1;"+strings.Join(lines, "\n1;"))
	lines[1050] = "caf\xe9"
	write(t, "latin.txt", strings.Join(lines, "\n"))
	for _, path := range []string{"v.npy", "v.csv"} {
		write(t, path, "old")
		tenon(t, "run", model, "-i", "long.txt", "-o", path).fails(exitFailure, "tenon: long.txt: line 1051: too long: it has 34 tokens", "--set truncate=true")
		tenon(t, "run", model, "-i", "long.csv", "-o", path).fails(exitFailure, "long.csv: line 1055: too long")
		tenon(t, "run", model, "-i", "latin.txt", "-o", path).fails(exitFailure, "latin.txt: line 1051 is not UTF-8")
		if got := string(must(os.ReadFile(path))); got != "old" {
			t.Errorf("%s became %.20q", path, got)
		}
	}
	if files := must(os.ReadDir(".")); len(files) != 5 {
		t.Errorf("left %v", files)
	}
	tenon(t, "bench", model, "-i", "long.txt").fails(exitFailure, "long.txt: line 1051: too long")
	tenon(t, "run", model, "-i", "long.txt", "--set", "truncate=true", "--set", "dimensions=4", "-o", "v.npy").prints()
	if got := readBack[float32](t, "v.npy", "embedding", abi.Float32); len(got) != 4*len(lines) {
		t.Errorf("got %d numbers", len(got))
	}
}

func TestEntitiesCountRowsOverTheWholeFile(t *testing.T) {
	model, h := inTask(t, checkpointtest.BERT("BertForTokenClassification", "O", "B-PER", "I-PER", "B-LOC"))
	lines := longLines()
	found := must(must(task.NewTagger(t.Context(), h, model)).Entities(t.Context(), lines))
	var rows []int64
	var labels []string
	var printed strings.Builder
	for row, entities := range found {
		fmt.Fprintln(&printed, excerpt(lines[row]))
		for _, e := range entities {
			rows, labels = append(rows, int64(row)), append(labels, e.Label)
			fmt.Fprintf(&printed, "%s   %s\n", e.Label, e.Text)
		}
	}
	if len(rows) == 0 || slices.Max(rows) < 1024 {
		t.Fatal("the checkpoint finds no entity in the last part")
	}
	write(t, "lines.txt", strings.Join(lines, "\n"))
	for _, path := range []string{"e.npz", "e.json"} {
		tenon(t, "run", model, "-i", "lines.txt", "-o", path).prints()
		if !slices.Equal(readBack[int64](t, path, "row", abi.Int64), rows) || !slices.Equal(readBack[string](t, path, "label", abi.String), labels) {
			t.Errorf("%s has other rows or labels", path)
		}
	}
	tenon(t, "run", model, "-i", "lines.txt", "--output", "label", "-o", "e.pb").prints()
	if !slices.Equal(readBack[string](t, "e.pb", "label", abi.String), labels) {
		t.Error("e.pb has other labels")
	}
	tenon(t, "run", model, "-i", "lines.txt", "-o", "e.csv").prints()
	if table := readCSV("e.csv"); len(table) != 1+len(rows) || fmt.Sprint(table[0]) != "[row start end label score]" || table[len(rows)][0] != fmt.Sprint(slices.Max(rows)) {
		t.Errorf("got %d lines, from %q to %q", len(table), table[0], table[len(table)-1])
	}
	tenon(t, "run", model, "-i", "lines.txt", "-o", "e.safetensors").fails(exitFailure, "cannot write e.safetensors", "no dtype for string")
	tenon(t, "run", model, "-i", "lines.txt", "-o", "e.npy").fails(exitUsage, "--output NAME")

	var unscored strings.Builder
	for line := range strings.Lines(tenon(t, "run", model, "-i", "lines.txt").prints().stdout) {
		if strings.HasPrefix(line, "  ") {
			line = line[len("  0.0000  "):]
		}
		unscored.WriteString(line)
	}
	if unscored.String() != printed.String() {
		t.Errorf("printed %.200q, want %.200q", &unscored, &printed)
	}
}

func readCSV(path string) [][]string {
	return must(csv.NewReader(bytes.NewReader(must(os.ReadFile(path)))).ReadAll())
}

func TestRerank(t *testing.T) {
	model, h := inTask(t, checkpointtest.Reranker())
	lines := longLines()
	scoresOf := func(queries ...string) []float32 {
		outputs := must(must(h.Load(t.Context(), model)).Run(t.Context(), tensor.Map{"query": vector(queries...), "text": vector(lines...)}))
		return must(tensor.Read[float32](outputs["score"]))
	}
	write(t, "lines.txt", strings.Join(lines, "\n"))
	scores := scoresOf("why")
	printed := strings.Split(tenon(t, "run", model, "-i", "query=why", "-i", "lines.txt").prints("and 100 more; -o FILE").stdout, "\n")
	if best := largestFirst(scores)[0]; !strings.HasSuffix(printed[0], "  "+excerpt(lines[best])) || !slices.IsSortedFunc(printed[:shownRanks], func(a, b string) int { return strings.Compare(b[:8], a[:8]) }) {
		t.Errorf("printed %q first, and the best is %q", printed[:3], lines[best])
	}

	var queries []string
	table := "text,Query\n"
	for i, line := range lines {
		queries = append(queries, strconv.Itoa(i%13))
		table += fmt.Sprintf("%q,%s\n", line, queries[i])
	}
	write(t, "pairs.csv", table)
	write(t, "queries.txt", strings.Join(queries, "\n"))
	write(t, "few.txt", strings.Join(queries[:600], "\n"))
	write(t, "texts.json", `{"text": ["a"]}`)
	for _, inputs := range [][]string{{"-i", "pairs.csv"}, {"-i", "query=queries.txt", "-i", "text=lines.txt"}} {
		tenon(t, append([]string{"run", model, "-o", "s.npy"}, inputs...)...).prints()
		expectClose(t, inputs[1], readBack[float32](t, "s.npy", "score", abi.Float32), scoresOf(queries...))
	}
	tenon(t, "run", model, "-i", "pairs.csv").prints("  7  |  " + lines[1099] + "\n")
	tenon(t, "run", model, "-i", "query=few.txt", "-i", "text=lines.txt").fails(exitFailure, `input "query" has 600 rows, and another has more`)
	tenon(t, "run", model, "-i", "texts.json").fails(exitFailure, `one named "query"`)
	tenon(t, "run", model, "-i", "text=a").fails(exitFailure, "missing input: give -i query=TEXT")
}

func TestLabelsAndAnswersArePrinted(t *testing.T) {
	model, h := inTask(t, checkpointtest.BERT("BertForSequenceClassification", "contradiction", "neutral", "entailment"))
	scoresOf := func(inputs tensor.Map, options ...host.LoadOption) []float32 {
		return must(tensor.Read[float32](must(must(h.Load(t.Context(), model, options...)).Run(t.Context(), inputs))["scores"]))
	}
	scores := scoresOf(tensor.Map{"text": vector("a\x1b cat")})
	tenon(t, "run", model, "-i", "text=a\x1b cat").prints("a\\x1b cat\n", fmt.Sprintf("  %.4f  neutral\n", scores[1]))
	tenon(t, "run", model, "-i", "text=a", "--output", "scores").prints("output scores: float32[1, 3]")

	scores = scoresOf(tensor.Map{"text": vector("a cat"), "labels": vector("x", "y z")}, host.ForTask("zero-shot"))
	write(t, "labels.txt", "x\ny z\n")
	for _, labels := range []string{"x, y z", `["x", "y z"]`, "labels.txt"} {
		tenon(t, "run", model, "--task", "zero-shot", "-i", "text=a cat", "-i", "labels="+labels).prints(fmt.Sprintf("  %.4f  y z\n", scores[1]))
	}
	tenon(t, "run", model, "--task", "zero-shot", "-i", "text=a", "-i", "labels=x,=y", "-o", "z.csv").fails(exitFailure, "formula")
	tenon(t, "run", model, "--task", "zero-shot", "-i", "text=a", "-i", "labels=x,,y").fails(exitFailure, "a comma between each two")

	model = checkpointtest.BERT("BertForQuestionAnswering").Dir(t)
	span := must(must(task.NewAnswerer(t.Context(), h, model)).Answer(t.Context(), "who?", "ab cd ef"))
	tenon(t, "run", model, "-i", "question=who?", "-i", "text=ab cd ef").prints(fmt.Sprintf("%.4f  %s\n", span.Score, span.Text))
}

func TestFolderOfPictures(t *testing.T) {
	model, h := inTask(t, checkpointtest.ViT("cat", "dog"))
	var files []string
	for i := range 20 {
		m := image.NewGray(image.Rect(0, 0, 5+3*i, 40-i))
		for j := range m.Pix {
			m.Pix[j] = byte(j * (i + 1))
		}
		var file bytes.Buffer
		must(0, png.Encode(&file, m))
		files = append(files, file.String())
		write(t, fmt.Sprintf("photos/%02d.PNG", i), file.Bytes())
	}
	write(t, "photos/._00.PNG", "a Mac's attributes")
	write(t, "photos/Thumbs.db", "not a picture")
	want := must(tensor.Read[float32](must(must(h.Load(t.Context(), model)).Run(t.Context(), tensor.Map{"image": vector(files...)}))["scores"]))

	tenon(t, "run", model, "-i", "image=photos", "--output", "scores", "-o", "s.npy").prints()
	file := must(os.ReadFile("s.npy"))
	expectClose(t, "s.npy", must(tensor.Read[float32](must(wire.ReadNPY(bytes.NewReader(file), int64(len(file)))))), want)
	tenon(t, "run", model, "-i", "photos", "-o", "s.csv").prints()
	if table := readCSV("s.csv"); fmt.Sprint(table[0]) != "[file label scores.cat scores.dog]" || !strings.HasSuffix(table[20][0], "19.PNG") {
		t.Errorf("got %q", table)
	}
	tenon(t, "run", model, "-i", "photos", "--output", "label", "-o", "l.csv").prints()
	if table := readCSV("l.csv"); fmt.Sprint(table[0]) != "[file label]" || !strings.HasSuffix(table[20][0], "19.PNG") {
		t.Errorf("got %q", table)
	}
	tenon(t, "run", model, "-i", "image=photos/19.PNG").prints("photos/19.PNG\n", fmt.Sprintf("  %.4f  dog\n", want[39]))

	write(t, "config.toml", fmt.Sprintf("plans.twice.jobs = [{model = %q}, {model = 'string.onnx', in.x = 'label'}]", model))
	write(t, "string.onnx", oneNode("Identity", typeOf(abi.String, 1), "x"))
	tenon(t, "run", "twice", "-i", "image=photos").prints("output y: string[20]")

	write(t, "photos/18b.heic", "\x00\x00\x00\x18ftypheic")
	tenon(t, "run", model, "-i", "image=photos").fails(exitFailure, "18b.heic: ")
	tenon(t, "run", model, "-i", "image=.").fails(exitFailure, "no file directly in the folder")
	tenon(t, "run", model, "-i", "image=none.jpg").fails(exitFailure, "none.jpg")
	tenon(t, "bench", model, "--runs", "1").prints("median")
}

func TestCheckpointInTheOtherCommands(t *testing.T) {
	model, _ := inTask(t, checkpointtest.Embedder())
	tenon(t, "inspect", model).prints("name        embed", "max tokens  32", "prompts     query", "stages\n  prepare  in   text", "  pool  ")
	tenon(t, "plan", model).prints("job prepare on host", "job model on cpu", "job pool on cpu", "job finish on host")
	tenon(t, "bench", model, "--runs", "2", "--profile", "--trace", "").prints("median", "MatMul")
	tenon(t, "fetch", model).prints("ready")
	for _, command := range []string{"run", "inspect", "plan", "bench", "fetch"} {
		tenon(t, command, model, "--task", "juggle").fails(exitFailure, `no task "juggle"`)
		tenon(t, command, model, "--set", "colour=red").fails(exitFailure, `no setting "colour"`)
		tenon(t, command, model, "--set", "truncate").fails(exitUsage, "--set KEY=VALUE")
		tenon(t, command, model, "--set", "truncate=true", "--set", "truncate=false").fails(exitUsage, "truncate twice")
	}
	write(t, "add.onnx", oneNode("Add", typeOf(abi.Float32, 1), "a", "b"))
	tenon(t, "inspect", "add.onnx", "--set", "truncate=true").fails(exitFailure, "checkpoint")

	write(t, "config.toml", fmt.Sprintf("default = 'e'\n[models.e]\npath = %q\nsample.text = ['one', 'two']", model))
	tenon(t, "run").prints("... (16)  one\n", "... (16)  two\n")
}

func TestTextOrFile(t *testing.T) {
	model, _ := inTask(t, checkpointtest.Embedder())
	write(t, "notes", "in the file\n")
	write(t, "empty.txt", "\n")
	write(t, "docs/a.txt", "a")
	for value, want := range map[string]string{"./notes": "  in the file\n", `["notes"]`: "  notes\n", "docs": "  docs\n", ".": "  .\n", "": "  \"\"\n", "a/b": "  a/b\n"} {
		tenon(t, "run", model, "-i", "text="+value).prints(want)
	}
	write(t, "one.tsv", "text\nyes, no\n")
	tenon(t, "run", model, "-i", "one.tsv").prints("  yes, no\n")
	tenon(t, "run", model, "-i", "one.tsv", "--header", "no").prints("  text\n", "  yes, no\n")
	tenon(t, "run", model, "-i", "text=notes").fails(exitUsage, `write ./notes for the file, or '["notes"]' for the text`)
	tenon(t, "run", model, "-i", "text=none.txt").fails(exitFailure, `write '["none.txt"]'`)
	tenon(t, "run", model, "-i", "text=empty.txt").fails(exitFailure, "empty.txt: the file has no rows")
	tenon(t, "run", model, "-i", "text=./docs").fails(exitFailure, "got a folder")
	tenon(t, "run", model, "-i", "text=a", "--columns", "b").fails(exitUsage, "no effect")
	tenon(t, "run", model, "-i", "txt=a").fails(exitFailure, `no input "txt"`)
	tenon(t, "run", model).fails(exitFailure, "missing input: give -i text=")
}

// A reader that ran ahead would hold a long file in memory.
func TestPartsAreReadAsTheyAreNeeded(t *testing.T) {
	const rows, size = 1000, 64
	list := &datafile.List{}
	list.Rows = func(yield func(datafile.Row, error) bool) {
		for list.Done < rows && yield(datafile.Row{}, nil) {
			list.Done++
		}
	}
	seen := 0
	must(0, lists{textInput: list}.eachPart(size, func(p *part) error {
		if p.first != seen || p.count > size || int(list.Done) > seen+p.count {
			t.Errorf("after %d rows, got %d from %d, with %d read", seen, p.count, p.first, list.Done)
		}
		seen += p.count
		return nil
	}))
	if seen != rows {
		t.Errorf("got %d rows", seen)
	}
}

func TestProgressBarFollowsTheLongList(t *testing.T) {
	var screen strings.Builder
	long := &datafile.List{Done: 100, Total: 1000}
	bar := &rowProgress{out: &console{w: &screen}, lists: lists{"query": {Done: 1, Total: 1}, textInput: long}}
	bar.start()
	long.Done = 500
	bar.update(&part{first: 512, count: 512})
	bar.close()
	if got := screen.String(); !strings.Contains(got, "1024 rows  50%") || !strings.HasSuffix(got, " \r") {
		t.Errorf("drew %q", got)
	}
}
