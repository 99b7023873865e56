// Package pipeline turns a checkpoint and a task into the stages of a plan: prepare the text
// or the pictures, run the model, and finish its output into an answer. Package host links
// the stages as it links any jobs, and may put a user's op in the place of one.
package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/tokenizer"
)

// Task describes what a checkpoint was loaded to do.
type Task struct {
	// Name is embed, rerank, classify, zero-shot, entities, answer, generate or transcribe.
	Name string
	// Labels are a classifier's, in the order of its scores.
	Labels []string
	// Dimensions is the length of an embedder's whole vectors.
	Dimensions int
	// Normalized is set if the checkpoint itself gives them the length 1.
	Normalized bool
	// MaxTokens is the most that the model reads of a text or a pair, special tokens included.
	// It is 0, and Tokenizer is nil, for a model that takes only pictures.
	MaxTokens int
	Tokenizer *tokenizer.Tokenizer
	// Prompts has the texts that the setting prompt_name chooses among.
	Prompts map[string]string
	// Settings names those that the task has.
	Settings []string

	// keepsProportions is set if prepared pictures can differ in size.
	keepsProportions bool
	work             func() Work
	// given names the settings that came with the load.
	given []string
	chats bool
}

// Given reports whether a setting came with the load, and not from the checkpoint.
func Given(t *Task, setting string) bool { return slices.Contains(t.given, setting) }

// Chats reports whether the checkpoint has a chat template.
func Chats(t *Task) bool { return t.chats }

// RowsPerRun is how many rows of an input a caller with a long list should give each run:
// enough to fill batches, and few enough to take little memory.
func RowsPerRun(t *Task, input string) int {
	switch {
	case input == audioPort.Name:
		return batchRecordings
	case input != imagePort.Name:
		return 512
	case t.keepsProportions:
		return 1
	}
	return 4 * batchPictures
}

// Pipeline is a checkpoint that is ready to be linked.
type Pipeline struct {
	Task
	Stages []Stage

	model    *model
	defaults settings
	decoder  *decoder // nil unless the task generates
	speech   *speech  // nil unless it transcribes
}

// tasks has, for each task, the function that sets a pipeline up for it. Like lowering, they
// stop with a panic that Open recovers.
var tasks = map[string]func(*Pipeline){
	"embed": embed, "rerank": rerank, "classify": classify, "zero-shot": zeroShot, "entities": entities, "answer": answer,
	"generate": generate, "transcribe": transcribe,
}

// CheckTask returns an error unless name is that of a task, or empty.
func CheckTask(name string) error {
	if name != "" && tasks[name] == nil {
		return fmt.Errorf("there is no task %q; the tasks are %q", name, slices.Sorted(maps.Keys(tasks)))
	}
	return nil
}

// Open reads a checkpoint. An empty task is the one that the checkpoint
// was made for. The caller closes the pipeline once it has read the stages' weights.
func Open(from Source, task string, set map[string]any) (*Pipeline, error) {
	if err := CheckTask(task); err != nil {
		return nil, err
	}
	p := &Pipeline{model: newModel(from)}
	p.given = slices.Collect(maps.Keys(set))
	p.work = p.sumWork
	err := ir.Try(func() {
		p.model.read()
		p.Name = cmp.Or(task, p.model.task())
		tasks[p.Name](p)
	})
	err = cmp.Or(p.model.err(), err) // A bad key explains what follows it.
	if err == nil {
		p.defaults, err = p.apply(p.defaults, set)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// LikelyFiles are the small files that [Open] looks for in most checkpoints. A slow file
// system can fetch them side by side.
var LikelyFiles = []string{
	"config.json", "modules.json", "adapter_config.json", "config_sentence_transformers.json", "sentence_bert_config.json",
	"1_Pooling/config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "preprocessor_config.json",
}

// Close closes the checkpoint's files. The linked stages do not need them.
func (p *Pipeline) Close() error {
	m := p.model
	p.model = nil
	return m.close()
}

// ErrTooLong is wrapped by the error for a text of more tokens than the model reads.
var ErrTooLong = errors.New("too long")

// RowError says which text or picture of a run could not be taken.
type RowError struct {
	// Row counts from 0.
	Row int
	Err error
}

func (e *RowError) Error() string { return fmt.Sprintf("row %d: %v", e.Row, e.Err) }
func (e *RowError) Unwrap() error { return e.Err }

func must[T any](v T, err error) T {
	ir.Check(err)
	return v
}
