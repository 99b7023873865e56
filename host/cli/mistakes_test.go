package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
)

func TestMistypedFileNameIsNoText(t *testing.T) {
	model, _ := inTask(t, checkpointtest.Embedder())
	write(t, "corpus/lines.txt", "a")
	for _, value := range []string{"docs.xlsx", "notes.MD", "data/lines", "corpus/lines", "./lines", "/no/such"} {
		tenon(t, "run", model, "-i", "text="+value).fails(exitFailure, `write '["`+value+`"]'`)
		tenon(t, "run", model, "-i", `text=["`+value+`"]`).prints("  " + value + "\n")
	}
	for _, value := range []string{"and/or", "example.com", "https://example.com/a.pdf", "example.com/a.pdf", "see a.pdf", ".pdf", "/help", "1/2/2020"} {
		tenon(t, "run", model, "-i", "text="+value).prints("  " + value + "\n")
	}
}

func TestOutputNeverReplacesAnInput(t *testing.T) {
	model, _ := inTask(t, checkpointtest.Embedder())
	inWorkshop(t)
	write(t, "in.txt", "1\n")
	must(0, os.Link("in.txt", "linked.txt"))
	for _, line := range [][3]string{{model, "text=in.txt", "in.txt"}, {model, "in.txt", "linked.txt"}, {"float32.onnx", "x=in.txt", "./in.txt"}} {
		tenon(t, "run", line[0], "-i", line[1], "-o", line[2]).fails(exitUsage, "would replace the input in.txt")
	}
	if got := string(must(os.ReadFile("in.txt"))); got != "1\n" {
		t.Errorf("the input became %.20q", got)
	}
}

func TestTableWithoutItsExtension(t *testing.T) {
	model, _ := inTask(t, checkpointtest.Embedder())
	inWorkshop(t)
	run := []string{"run", model, "-i", "text=-"}
	for _, table := range []string{"id,Text\n1,one\n", "\ufefftext\tid\r\none\t1\r\n", "text\none\n"} {
		piped(t, table, run...).fails(exitFailure, "--columns text", "--header no")
		piped(t, table, append(run, "--columns", "text")...).prints("  one\n")
	}
	piped(t, "id,text\n1,one\n", append(run, "--header", "no")...).prints("  id,text\n", "  1,one\n")
	piped(t, "Text, images and sound\ntwo\n", run...).prints("  Text, images and sound\n", "  two\n")
	piped(t, "a\n", "run", checkpointtest.Reranker().Dir(t), "-i", "query=-", "-i", "text=-").fails(exitUsage, "only once")
	for _, padding := range []int{1, 1 << 17} {
		piped(t, `{"id": "`+strings.Repeat("a", padding)+`", "text": "one"}`+"\n"+`{"id": "b", "text": "two"}`, run...).prints("  one\n", "  two\n")
	}
	piped(t, `{"text": ["one", "two"]}`, run...).prints("  one\n", "  two\n")

	write(t, "t.txt", "id\ttext\tx\n1\tone\ttwo\n")
	tenon(t, "run", model, "-i", "t.txt").fails(exitFailure, "--columns text")
	tenon(t, "run", "string.onnx", "-i", "t.txt").fails(exitFailure, "--columns x")
	tenon(t, "run", "string.onnx", "-i", "t.txt", "--header", "no").prints("string[2]")
	tenon(t, "run", "string.onnx", "-i", "x=-").prints(`"-"`)
}

func TestBadTextsNameTheCause(t *testing.T) {
	model, _ := inTask(t, checkpointtest.Embedder())
	for path, c := range map[string][2]string{
		"stray.tsv":   {"id\ttext\n2\t\"open\n3\tthird\n4\tis 5\"\n", "line 2: a quote is not closed on its line"},
		"comma.csv":   {"text\nHello, world\n", "in double quotes, or save one text a line"},
		"pandas.json": {`{"id": {"0": 1, "1": 2}, "text": {"0": "a", "1": "b"}}`, `orient="records"`},
	} {
		write(t, path, c[0])
		tenon(t, "run", model, "-i", path).fails(exitFailure, c[1])
	}
	write(t, "long.tsv", "id\ttext\n1\t\"one\ntwo\"\n2\tthree\n")
	tenon(t, "run", model, "-i", "long.tsv", "--output", "embedding").prints("float32[2, 16]")
}

func TestBadTargetsNameTheCause(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, c := range map[string]struct {
		change func(*checkpointtest.Checkpoint)
		want   string
	}{
		"trunc": {func(c *checkpointtest.Checkpoint) {
			c.Files["model.safetensors"] = c.FS()["model.safetensors"].Data[:9000]
		}, "trunc: model.safetensors: "},
		"tok":  {func(c *checkpointtest.Checkpoint) { delete(c.Files, "vocab.txt") }, "tenon: tok: "},
		"timm": {func(c *checkpointtest.Checkpoint) { c.Config = checkpointtest.Object{"architecture": "resnet18"} }, "a timm checkpoint"},
		"small": {func(c *checkpointtest.Checkpoint) {
			c.Config["vocab_size"], c.Weights["bert.embeddings.word_embeddings.weight"] = 12, []int{12, checkpointtest.Width}
		}, `tokenizer does not fit its model: it gives "z" the id 60, and vocab_size is 12`},
	} {
		broken := checkpointtest.Embedder()
		c.change(broken)
		must(0, os.CopyFS(name, broken.FS()))
		tenon(t, "run", name, "-i", "text=z").fails(exitFailure, c.want)
	}
	for target, want := range map[string]string{
		"small/model.safetensors":                     "give its folder, small/",
		"small/config.json":                           "give its folder, small/",
		"https://huggingface.co/a/b?library=x":        "write hf://a/b\n",
		"https://huggingface.co/a/b/blob/main/c.gguf": "write hf://a/b@main/c.gguf\n",
	} {
		tenon(t, "run", target).fails(exitFailure, want)
	}
	plain := checkpointtest.BERT("BertModel").Dir(t)
	tenon(t, "run", plain, "--set", "prompt_name=query").fails(exitFailure, "names no prompts")
	tenon(t, "run", plain, "--set", "dimension=4").fails(exitFailure, `did you mean "dimensions"?`)
}
