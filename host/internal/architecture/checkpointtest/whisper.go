package checkpointtest

import (
	"fmt"
	"math"

	"github.com/tenon-runtime/tenon/host/internal/format/sound"
)

// WindowSeconds is how much of a recording [Whisper] reads at once.
const WindowSeconds = 1

// The special tokens of [Whisper], which follow [End].
const (
	StartOfTranscript = End + 1 + iota
	English
	German
	Translate
	Transcribe
	StartOfPrevious
	NoSpeech
	NoTimestamps
	// FirstTimestamp is 0 seconds, and each token after it is 20 ms later.
	FirstTimestamp
)

// Whisper returns a model of speech that knows two languages, and writes small letters and spaces.
func Whisper() *Checkpoint {
	const bands, keys, context = 8, 50 * WindowSeconds, 48
	const vocabulary = FirstTimestamp + keys + 1
	config := Object{
		"model_type": "whisper", "architectures": []string{"WhisperForConditionalGeneration"}, "d_model": Width, "vocab_size": vocabulary,
		"num_mel_bins": bands, "max_source_positions": keys, "max_target_positions": context,
	}
	w := Weights{
		"model.encoder.conv1.weight": {Width, bands, 3}, "model.encoder.conv1.bias": {Width},
		"model.encoder.conv2.weight": {Width, Width, 3}, "model.encoder.conv2.bias": {Width},
		"model.encoder.embed_positions.weight": {keys, Width}, "model.decoder.embed_positions.weight": {context, Width},
		"model.decoder.embed_tokens.weight": {vocabulary, Width},
	}
	w.bartLayers(config, false)
	w.layerNorm("model.encoder.layer_norm")
	w.layerNorm("model.decoder.layer_norm")

	tokenizer, added := byteTokenizer(), []Object{}
	for i, name := range []string{"endoftext", "startoftranscript", "en", "de", "translate", "transcribe", "startofprev", "nospeech", "notimestamps"} {
		added = append(added, Object{"id": End + i, "content": fmt.Sprintf("<|%s|>", name), "special": true})
	}
	tokenizer["added_tokens"] = added
	var suppressed []int
	for token := range FirstTimestamp {
		if token != End && token != ' ' && (token < 'a' || token > 'z') {
			suppressed = append(suppressed, token)
		}
	}
	return &Checkpoint{config, w, map[string]any{
		"tokenizer.json":           tokenizer,
		"preprocessor_config.json": Object{"feature_size": bands, "chunk_length": WindowSeconds},
		"generation_config.json": Object{
			"decoder_start_token_id": StartOfTranscript, "eos_token_id": End, "no_timestamps_token_id": NoTimestamps, "prev_sot_token_id": StartOfPrevious,
			"is_multilingual": true, "lang_to_id": Object{"<|en|>": English, "<|de|>": German},
			"task_to_id": Object{"translate": Translate, "transcribe": Transcribe}, "forced_decoder_ids": [][]any{{1, nil}, {2, Transcribe}},
			"suppress_tokens": suppressed, "begin_suppress_tokens": []int{' ', End}, "max_initial_timestamp_index": 5,
		},
	}}
}

// Recording returns the WAV file of a tone that rises and falls.
func Recording(seconds float64) []byte {
	const rate = 16000
	samples := make([]int16, int(seconds*rate))
	for i := range samples {
		t := float64(i) / rate
		samples[i] = int16(8000 * math.Sin(2*math.Pi*(2000*t+400*math.Sin(4*t))))
	}
	return sound.WAV(samples, rate)
}
