package operators_test

import (
	"bytes"
	"image"
	"image/png"
	"testing"

	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestStringsMove(t *testing.T) {
	s := vector("a", "", "ü")
	runCases(t, []opCase{
		{op: "Gather", in: list{s, i64(2, 0, 2)}, want: list{vector("ü", "a", "ü")}},
		{op: "Equal", in: list{s, vector("ü")}, want: list{vector(false, false, true)}},
		{op: "Where", in: list{vector(true, false, false), s, vector("z")}, want: list{vector("a", "z", "z")}},
		{op: "Concat", attrs: attrs{"axis": 0}, in: list{s, vector("z")}, want: list{vector("a", "", "ü", "z")}},
		{op: "Reshape", in: list{s, i64(3, 1)}, want: list{s.shaped(3, 1)}},
		{op: "Add", in: list{s, s}, err: "expected numbers"},
	})
}

func TestText(t *testing.T) {
	tokens := func(key string, value any) attrs {
		return attrs{"mark": 0, "mincharnum": 2, "pad_value": "#", key: value}
	}
	grams := attrs{
		"min_gram_length": 1, "max_gram_length": 2, "max_skip_count": 1, "mode": "TFIDF", "weights": []float64{1, 10, 100},
		"pool_strings": []string{"a", "a", "b", "b", "b"}, "ngram_counts": []int{0, 1}, "ngram_indexes": []int{0, 1, 2},
	}
	runCases(t, []opCase{
		{op: "StringConcat", in: list{vector("a", "b").shaped(2, 1), vector("x", "")}, want: list{vector("ax", "a", "bx", "b").shaped(2, 2)}},
		{op: "StringSplit", attrs: attrs{"maxsplit": 1}, in: list{vector(" a  b c", "")}, want: list{vector("a", "b c", "", "").shaped(2, 2), i64(2, 0)}},
		{op: "StringSplit", attrs: attrs{"delimiter": ","}, in: list{vector("a,,b")}, want: list{vector("a", "", "b").shaped(1, 3), i64(3)}},
		{op: "StringNormalizer", attrs: attrs{"stopwords": []string{"The"}, "case_change_action": "UPPER"}, in: list{vector("the", "été")}, want: list{vector("ÉTÉ")}},
		{op: "StringNormalizer", attrs: attrs{"locale": "tr_TR"}, in: list{vector("I")}, err: "the locale"},
		{op: "RegexFullMatch", attrs: attrs{"pattern": "a|ab"}, in: list{vector("ab", "abc", "a", "")}, want: list{vector(true, false, true, false)}},
		{op: "RegexFullMatch", attrs: attrs{"pattern": "("}, in: list{vector("a")}, err: "missing closing"},
		{op: "TfIdfVectorizer", attrs: grams, in: list{vector("a", "b", "b", "a")}, want: list{f32(2, 20, 100)}},
		{op: "Tokenizer", domain: "com.microsoft", attrs: tokens("tokenexp", `\w+`), in: list{vector("a cat, sat", "on")}, want: list{vector("cat", "sat", "on", "#").shaped(2, 2)}},
		{op: "Tokenizer", domain: "com.microsoft", attrs: tokens("separators", []string{" ", ","}), in: list{vector("a cat,sat")}, want: list{vector("cat", "sat").shaped(1, 2)}},
	})
}

func TestCastStrings(t *testing.T) {
	to := func(dtype tensor.DType) attrs { return attrs{"to": dtype} }
	runCases(t, []opCase{
		{op: "Cast", attrs: to(tensor.String), in: list{f32(0.1, 1e6, -inf, nan)}, want: list{vector("0.1", "1000000", "-INF", "NaN")}},
		{op: "Cast", attrs: to(tensor.String), in: list{i64(-1 << 63)}, want: list{vector("-9223372036854775808")}},
		{op: "Cast", attrs: to(tensor.Float32), in: list{vector("1e-2", "+INF", "nan")}, want: list{f32(0.01, inf, nan)}},
		{op: "Cast", attrs: to(tensor.Int64), in: list{vector("9007199254740993", "-2.7")}, want: list{i64(9007199254740993, -2)}},
		{op: "Cast", attrs: to(tensor.Int64), in: list{vector("seven")}, err: `"seven" is not a number`},
	})
}

func TestImageDecoder(t *testing.T) {
	picture := &image.NRGBA{Pix: []byte{255, 0, 0, 255, 10, 20, 30, 128}, Stride: 8, Rect: image.Rect(0, 0, 2, 1)}
	var file bytes.Buffer
	encoded := list{vector(must(&file, png.Encode(&file, picture)).Bytes()...)}
	runCases(t, []opCase{
		{op: "ImageDecoder", in: encoded, want: list{vector[uint8](255, 0, 0, 10, 20, 30).shaped(1, 2, 3)}},
		{op: "ImageDecoder", attrs: attrs{"pixel_format": "BGR"}, in: encoded, want: list{vector[uint8](0, 0, 255, 30, 20, 10).shaped(1, 2, 3)}},
		{op: "ImageDecoder", attrs: attrs{"pixel_format": "Grayscale"}, in: encoded, want: list{vector[uint8](76, 18).shaped(1, 2, 1)}},
		{op: "ImageDecoder", in: list{vector[uint8](0xFF, 0xD8, 0xFF)}, err: "JPEG file: it is truncated"},
	})
}
