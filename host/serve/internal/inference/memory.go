package inference

import (
	"runtime"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/serve/internal/repository"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// overhead stands for a request's goroutines and buffers, so that small ones are bounded too.
const overhead = 16 << 10

var errBusy = status.Error(codes.Unavailable, "the server has too many requests under way")

// Claim is one request's share of request_memory.
type Claim struct {
	service *Service
	bytes   int64
}

// NewClaim returns an empty claim.
func (s *Service) NewClaim() *Claim { return &Claim{service: s} }

// Grow adds to the claim. A lone request always has room, since max_request bounds it.
func (c *Claim) Grow(bytes int) error {
	held := c.service.held.Add(int64(bytes))
	if held > int64(c.service.Settings().RequestMemory) && held > c.bytes+int64(bytes) {
		c.service.held.Add(-int64(bytes))
		return errBusy
	}
	c.bytes += int64(bytes)
	return nil
}

// Cover grows the claim, if need be, to that of a request of the given size.
func (c *Claim) Cover(size int) error {
	if more := overhead + size - int(c.bytes); more > 0 {
		return c.Grow(more)
	}
	return nil
}

// A text is tokenized whole before it can be cut or refused, which takes many times its size.
const maxText, tokenizingFactor = 4 << 20, 64

// TextsAtOnce is how many of its texts a route may hand to a model side by side.
const TextsAtOnce = 8

// GrowForTokens adds what it takes to tokenize texts, and the text of their run's settings.
func (c *Claim) GrowForTokens(texts []string, settings host.Settings) error {
	longest, total := 0, 0
	for _, text := range texts {
		longest, total = max(longest, len(text)), total+len(text)
	}
	for name, value := range settings {
		text, _ := value.(string)
		size := len(text)
		if name == "prompt" || name == "hypothesis_template" { // each text gets a copy
			size *= len(texts)
		}
		if size > maxText {
			return status.Errorf(codes.ResourceExhausted, "the setting %.100s adds %d bytes to the texts, and the server takes at most %d", name, size, maxText)
		}
		longest, total = max(longest, size), total+size
	}
	if longest > maxText {
		return status.Errorf(codes.ResourceExhausted, "a text has %d bytes, and the server takes at most %d", longest, maxText)
	}
	return c.Grow(min(total, longest*max(runtime.GOMAXPROCS(0), TextsAtOnce)) * tokenizingFactor)
}

// WithLabels adds labels to the texts for GrowForTokens. The tokens of all labels are held
// together, so they also count as one text.
func WithLabels(texts, labels []string) []string {
	return slices.Concat(texts, labels, []string{strings.Join(labels, "")})
}

func (c *Claim) growForTokensOf(m *repository.Model, inputs tensor.Map, settings host.Settings) error {
	if m.Task == nil {
		return nil
	}
	var all []string
	for name, input := range inputs {
		if texts, err := tensor.Read[string](input); err == nil && name == "labels" {
			all = WithLabels(all, texts)
		} else if err == nil && !repository.IsFile(name) {
			all = append(all, texts...)
		}
	}
	return c.GrowForTokens(all, settings)
}

// SmallMessage is the largest message that is read without a claim, so that a full server
// still answers probes and unloads models.
const SmallMessage = 1 << 10

// CoverMessage is Cover for a message that is being read, and may be no inference.
func (c *Claim) CoverMessage(size int) error {
	if size <= SmallMessage {
		return nil
	}
	return c.Cover(size)
}

// Release gives the memory back.
func (c *Claim) Release() {
	c.service.held.Add(-c.bytes)
	c.bytes = 0
}

// Held is how much of request_memory is claimed.
func (s *Service) Held() int { return int(s.held.Load()) }
