package task_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/internal/format/sound"
	"github.com/tenon-runtime/tenon/host/task"
	"github.com/tenon-runtime/tenon/host/tensor"
)

var shortTalk, longTalk = checkpointtest.Recording(0.7), checkpointtest.Recording(4.3)

// whisperWith returns a checkpoint with some keys of a file changed.
func whisperWith(file string, keys object) *checkpoint {
	c := checkpointtest.Whisper()
	for key, v := range keys {
		c.Files[file].(object)[key] = v
	}
	return c
}

func transcriber(t testing.TB, h *host.Host, generation object) *task.Transcriber {
	return must(task.NewTranscriber(t.Context(), h, ".", host.FromFS(whisperWith("generation_config.json", generation).FS())))
}

func segments(t testing.TB, w *task.Transcriber, audio []byte, settings host.Settings) (all []task.Segment, _ error) {
	for s, err := range w.Transcribe(t.Context(), audio, host.WithSettings(settings)) {
		if err != nil {
			return all, err
		}
		all = append(all, s)
	}
	return all, nil
}

func TestTranscribesToTheEnd(t *testing.T) {
	w := transcriber(t, openHost(t, host.Config{}), nil)
	for seed := range 20 {
		all, end := must(segments(t, w, longTalk, host.Settings{"temperature": 1.5, "seed": seed})), time.Duration(0)
		for _, s := range all {
			if s.Start < end || s.End <= s.Start || s.Start >= end+2*checkpointtest.WindowSeconds*time.Second || s.Language != all[0].Language || s.Language == "" {
				t.Errorf("seed %d: %+v follows %v", seed, s, end)
			}
			end = s.End
		}
		if end < 3300*time.Millisecond {
			t.Errorf("seed %d: the last segment ends at %v, before the last window", seed, end)
		}
	}
}

func TestSegmentsStreamAsTheRunGivesThem(t *testing.T) {
	h := openHost(t, host.Config{})
	m := must(h.Load(t.Context(), ".", host.FromFS(checkpointtest.Whisper().FS())))
	out := must(m.Run(t.Context(), tensor.Map{"audio": must(tensor.From([]string{string(longTalk), string(shortTalk)}, 2))}))
	defer out.Release()
	w, rows := transcriber(t, h, nil), must(tensor.Read[int64](out["row"]))
	var both sync.WaitGroup
	for row, audio := range [][]byte{longTalk, shortTalk} {
		both.Go(func() {
			text, at := "", slices.Index(rows, int64(row))
			for i, s := range must(segments(t, w, audio, nil)) {
				if text += s.Text; s.Text != must(tensor.Read[string](out["segment"]))[at+i] || float32(s.End.Seconds()) != must(tensor.Read[float32](out["end"]))[at+i] {
					t.Errorf("row %d: the run has no %+v", row, s)
				}
			}
			if want := must(tensor.Read[string](out["text"]))[row]; strings.TrimSpace(text) != want || want == "" {
				t.Errorf("row %d: the segments join to %q, and the text is %q", row, text, want)
			}
		})
	}
	both.Wait()
	for range w.Transcribe(t.Context(), checkpointtest.Recording(60)) {
		break
	}
	if _, err := segments(t, w, shortTalk, nil); err != nil {
		t.Errorf("after a loop was left: %v", err)
	}
}

func TestTranscriberSettingsEqualTheCheckpointsKeys(t *testing.T) {
	h := openHost(t, host.Config{})
	w := transcriber(t, h, nil)
	for _, c := range []struct {
		audio    []byte
		settings host.Settings
		keys     object
	}{
		{shortTalk, host.Settings{"language": "en"}, object{"forced_decoder_ids": [][]int{{1, checkpointtest.English}, {2, checkpointtest.Transcribe}}}},
		{shortTalk, host.Settings{"language": "de"}, object{"language": "German"}},
		{shortTalk, host.Settings{"timestamps": true}, object{"return_timestamps": true}},
		{shortTalk, host.Settings{"max_tokens": 3}, object{"max_length": 3}},
		{longTalk, host.Settings{"task": "translate"}, object{"task": "translate"}},
		{longTalk, host.Settings{"condition_on_prev_tokens": true}, object{"condition_on_prev_tokens": true}},
		{longTalk, host.Settings{"no_speech_threshold": 0, "logprob_threshold": 0}, object{"no_speech_threshold": 0, "logprob_threshold": 0}},
	} {
		got, usual := must(segments(t, w, c.audio, c.settings)), must(segments(t, w, c.audio, nil))
		if want := must(segments(t, transcriber(t, h, c.keys), c.audio, nil)); !reflect.DeepEqual(got, want) {
			t.Errorf("%v gives %v, and %v gives %v", c.settings, got, c.keys, want)
		}
		if language := c.settings["language"]; language != nil && got[0].Language != language || language == nil && reflect.DeepEqual(got, usual) {
			t.Errorf("%v has no effect: %v", c.settings, got)
		}
	}
	if got := must(segments(t, w, shortTalk, host.Settings{"max_tokens": 2, "min_tokens": 2})); !got[0].Truncated {
		t.Errorf("%+v does not say that it was truncated", got)
	}
}

func TestEnglishOnly(t *testing.T) {
	w := transcriber(t, openHost(t, host.Config{}), object{"is_multilingual": false, "forced_decoder_ids": [][]int{{1, checkpointtest.NoTimestamps}}})
	if got := must(segments(t, w, longTalk, host.Settings{"language": "en", "task": "transcribe"})); got[0].Language != "en" {
		t.Errorf("got %+v", got)
	}
	_, err := segments(t, w, shortTalk, host.Settings{"language": "de"})
	wantLine(t, err, "language", "only English")
	_, err = segments(t, w, shortTalk, host.Settings{"task": "translate"})
	wantLine(t, err, "task", "expected transcribe")
}

func TestTranscriberRefuses(t *testing.T) {
	h := openHost(t, host.Config{})
	w := transcriber(t, h, nil)
	for want, audio := range map[string][]byte{
		"an empty file": nil, "cut short": shortTalk[:999], "M4A": []byte("\x00\x00\x00\x18ftypM4A "), "no samples": sound.WAV(nil, 8000),
	} {
		_, err := segments(t, w, audio, nil)
		wantLine(t, err, want)
		if !errors.Is(err, host.ErrBadInput) {
			t.Errorf("%v does not match ErrBadInput", err)
		}
	}
	if _, err := segments(t, w, sound.WAV(make([]int16, 15e6), 1000), nil); !errors.Is(err, host.ErrTooLong) {
		t.Errorf("got %v for 250 minutes", err)
	}
	for want, settings := range map[string]host.Settings{
		"one of de en": {"language": "xx"}, "has 31 tokens": {"prompt": strings.Repeat("a", 30)}, `no setting "stop"`: {"stop": "a"},
	} {
		_, err := segments(t, w, shortTalk, settings)
		wantLine(t, err, want)
	}
	_, err := segments(t, transcriber(t, h, object{"num_beams": 5}), shortTalk, nil)
	wantLine(t, err, "num_beams=1")

	for file, keys := range map[string]object{
		"generation_config.json":   {"language": "Klingon", "force_unique_generate_call": true, "forced_decoder_ids": [][]int{{2, 0}}, "no_timestamps_token_id": 3},
		"preprocessor_config.json": {"dither": 0.1, "feature_size": 80, "chunk_length": 2, "n_fft": 401, "padding_side": "left"},
	} {
		for key, v := range keys {
			_, err := task.NewTranscriber(t.Context(), h, ".", host.FromFS(whisperWith(file, object{key: v}).FS()))
			wantLine(t, err, file, key)
		}
	}
	_, err = task.NewGenerator(t.Context(), h, ".", host.FromFS(checkpointtest.Whisper().FS()))
	wantLine(t, err, "reads text", "task is transcribe")
	_, err = task.NewTranscriber(t.Context(), h, ".", host.FromFS(checkpointtest.Llama().FS()))
	wantLine(t, err, "reads sound", "task is generate")
}

func TestSpectrogramCountsInTheMemoryLimit(t *testing.T) {
	w := transcriber(t, openHost(t, host.Config{Limits: host.Limits{Memory: 32 << 20}, Devices: map[string]host.DeviceConfig{"cpu": {Threads: 1}}}), nil)
	if _, err := segments(t, w, sound.WAV(make([]int16, 14e6), 1000), nil); !errors.As(err, new(*host.MemoryError)) {
		t.Errorf("got %v for a spectrogram of 45 MB", err)
	}
	if got, err := segments(t, w, longTalk, nil); err != nil || len(got) == 0 {
		t.Errorf("got %v and %v for one that fits", got, err)
	}
}
