package web

import (
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// Body is the body of a request that has passed the [Guard]. Its errors but io.EOF are statuses.
type Body struct {
	// Claim is the request's share of request_memory. It grows as the body is read.
	Claim *inference.Claim

	raw         io.ReadCloser
	plain       io.Reader
	limit, read int
}

// BodyOf returns the body of a request that has passed the guard, and is no probe.
func BodyOf(r *http.Request) *Body { return r.Body.(*Body) }

func openBody(r *http.Request, limit int, claim *inference.Claim) (b *Body, err error) {
	b = &Body{Claim: claim, raw: r.Body, plain: r.Body, limit: limit}
	if r.ContentLength > int64(limit) {
		return nil, b.tooLarge()
	}
	// A compressed stream can go on for ever and yield nothing, so it is bounded too.
	compressed := io.LimitReader(r.Body, int64(limit))
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip":
		b.plain, err = gzip.NewReader(compressed)
	case "deflate":
		b.plain, err = zlib.NewReader(compressed)
	default:
		return nil, inference.Invalid("expected the Content-Encoding gzip or deflate, got %.20q", encoding)
	}
	if err != nil {
		return nil, inference.Invalid("the body cannot be decompressed: %v", err)
	}
	return b, nil
}

func (b *Body) Read(data []byte) (int, error) {
	n, err := b.plain.Read(data[:min(len(data), b.limit-b.read+1)])
	if err := b.Expect(n); err != nil {
		return 0, err
	}
	b.read += n
	if err := b.Claim.CoverMessage(b.read); err != nil {
		return 0, err
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = inference.Invalid("the body cannot be read: %v", err)
	}
	return n, err
}

// Close closes the connection's own body.
func (b *Body) Close() error { return b.raw.Close() }

// Expect fails if so many more bytes would pass the limit. Ask before allocating for them.
func (b *Body) Expect(size int) error {
	if size > b.limit-b.read {
		return b.tooLarge()
	}
	return nil
}

func (b *Body) tooLarge() error {
	return status.Errorf(codes.ResourceExhausted, "the request is larger than the limit of %s", storage.FormatSize(b.limit))
}
