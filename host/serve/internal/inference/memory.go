package inference

import (
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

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

// GrowForTokens adds what it takes to tokenize texts one after another.
func (c *Claim) GrowForTokens(texts []string) error {
	longest := 0
	for _, text := range texts {
		longest = max(longest, len(text))
	}
	if longest > maxText {
		return status.Errorf(codes.ResourceExhausted, "a text has %d bytes, and the server takes at most %d", longest, maxText)
	}
	return c.Grow(longest * tokenizingFactor)
}

func (c *Claim) growForTokensOf(m *repository.Model, inputs tensor.Map) error {
	if m.Task == nil {
		return nil
	}
	var all []string
	for name, input := range inputs {
		if texts, err := tensor.Read[string](input); err == nil && !repository.IsFile(name) {
			all = append(all, texts...)
		}
	}
	return c.GrowForTokens(all)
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
