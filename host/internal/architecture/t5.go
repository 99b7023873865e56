package architecture

import (
	"math"
	"strings"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
)

// With the head Hidden it is the encoder alone, as in sentence-transformers.
func init() { families["t5"] = family{text: buildT5, heads: []Head{Stored, NextToken, Hidden}} }

// t5 is a model's sizes.
type t5 struct {
	norm
	a attention
}

// unscaled is the options of T5's attention, whose weights have the scale in them.
var unscaled = graph.Attributes{"scale": 1.0}

func buildT5(s scope) (graph.Value, int) {
	c := s.config
	width, vocabulary := c.Size("d_model", 512), c.Size("vocab_size", 32128)
	m := t5{norm{width: width, epsilon: checkpoint.Get(c, "layer_norm_epsilon", 1e-6)}, attention{c.Size("num_heads", 8), c.Size("d_kv", 64)}}
	layers := c.Size("num_decoder_layers", c.Size("num_layers", 6))
	s.positions = Positions{Count: c.Size("n_positions", 512)}
	s.keepPages(layers, groups{m.a, m.a.heads})
	table := firstOf(s.in("shared"), s.in("encoder.embed_tokens"), s.in("decoder.embed_tokens"))
	x := s.lookupShared(table, s.perToken("input_ids"), vocabulary, width)

	switch s.head {
	case Hidden:
		return m.encode(s.in("encoder"), x), width
	case Stored:
		x = m.encode(s.in("encoder"), x)
		for i := range layers {
			across := s.in("decoder.block", i, "layer.1.EncDecAttention")
			s.storeSource(i, m.a, m.project(across, "k", x), m.project(across, "v", x))
		}
		return s.pages, 0
	}
	x = m.decode(s.in("decoder"), x, layers)
	if checkpoint.Get(c, "scale_decoder_outputs", checkpoint.Get(c, "tie_word_embeddings", true)) {
		x = x.Mul(x.Scalar(1 / math.Sqrt(float64(width))))
	}
	return s.nextToken(x, table, vocabulary, width, true)
}

func (m t5) project(s scope, name string, x graph.Value) graph.Value {
	return s.in(name).linear(x, m.width, m.a.width(), false)
}

// attention adds a part of a block. attend takes the scope of its weights, and the normalized x.
func (m t5) attention(part scope, name string, x graph.Value, attend func(s scope, x graph.Value) graph.Value) graph.Value {
	y := attend(part.in(name), part.in("layer_norm").rmsNorm(x, m.norm, 0))
	return part.in(name, "o").linear(y, m.a.width(), m.width, false).Add(x)
}

func (m t5) encode(s scope, x graph.Value) graph.Value {
	bias := m.bias(s, true)
	for i := range s.config.Size("num_layers", 6) {
		block := s.layer("block", i, "layer")
		x = m.attention(block.in(0), "SelfAttention", x, func(s scope, x graph.Value) graph.Value {
			q, k, v := s.qkv(x, m.width, m.a.width(), false, "q", "k", "v")
			return s.attendPacked(m.a, q, k, v, unscaled, bias)
		})
		x = m.feedForward(block.in(1), x)
	}
	return s.in("final_layer_norm").rmsNorm(x, m.norm, 0)
}

func (m t5) decode(s scope, x graph.Value, layers int) graph.Value {
	bias := m.bias(s, false)
	for i := range layers {
		block := s.layer("block", i, "layer")
		x = m.attention(block.in(0), "SelfAttention", x, func(s scope, x graph.Value) graph.Value {
			q, k, v := s.qkv(x, m.width, m.a.width(), false, "q", "k", "v")
			return s.attendBack(i, groups{m.a, m.a.heads}, m.a.split(q), m.a.split(k), m.a.split(v), unscaled, bias)
		})
		x = m.attention(block.in(1), "EncDecAttention", x, func(s scope, x graph.Value) graph.Value {
			s.skip("k.weight", "v.weight", "relative_attention_bias.weight") // Old files have the last, unused.
			return s.attendAcross(i, m.a, m.project(s, "q", x), unscaled)
		})
		x = m.feedForward(block.in(2), x)
	}
	return s.in("final_layer_norm").rmsNorm(s.sampled(x), m.norm, 0)
}

func (m t5) bias(s scope, bothWays bool) graph.Value {
	buckets, farthest := s.config.Size("relative_attention_num_buckets", 32), s.config.SizeUpTo("relative_attention_max_distance", 128, 1<<16)
	table := s.in("block.0.layer.0.SelfAttention.relative_attention_bias")
	return table.lookup(s.Ints(distanceBuckets(buckets, farthest, bothWays)...), buckets, m.a.heads).Transpose()
}

func (m t5) feedForward(part scope, x graph.Value) graph.Value {
	c, s := part.config, part.in("DenseReluDense")
	c.Only("feed_forward_proj", "Tenon has relu, gelu and silu, gated or not", `"relu"`, `"gelu"`, `"silu"`, `"gated-relu"`, `"gated-gelu"`, `"gated-silu"`)
	kind := checkpoint.Get(c, "feed_forward_proj", "relu")
	name, gated := strings.CutPrefix(kind, "gated-")
	if kind == "gated-gelu" {
		name = "gelu_new"
	}
	inner, y := c.Size("d_ff", 2048), part.in("layer_norm").rmsNorm(x, m.norm, 0)
	if gated {
		both := s.merged(y, m.width, false, projection{s.in("wi_0"), inner}, projection{s.in("wi_1"), inner})
		y = s.activate(both[0], "dense_act_fn", name).Mul(both[1])
	} else {
		y = s.activate(s.in("wi").linear(y, m.width, inner, false), "dense_act_fn", name)
	}
	return s.in("wo").linear(y, inner, m.width, false).Add(x)
}

// distanceBuckets has the bucket of each distance from a query to a key, from -farthest to
// farthest. A direction has one for each short distance, and as many again on a logarithmic scale.
func distanceBuckets(count, farthest int, bothWays bool) []int {
	if bothWays {
		count /= 2
	}
	exact, buckets := count/2, make([]int, 2*farthest+1)
	for d := 1; d <= farthest; d++ {
		bucket := d
		if d >= exact { // In float32, as torch decides the edges.
			share := float32(math.Log(float64(float32(d)/float32(exact)))) / float32(math.Log(float64(farthest)/float64(exact)))
			bucket = min(exact+int(share*float32(count-exact)), count-1)
		}
		buckets[farthest-d] = bucket
		if bothWays {
			buckets[farthest+d] = count + bucket
		}
	}
	return buckets
}
