package rest

import (
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/internal/storage"
)

// body reads a request, decompressed, up to a limit. Its errors but io.EOF are statuses.
type body struct {
	io.Reader
	limit, read int
	// pay is told of bytes as they arrive, and may refuse them.
	pay func(int) error
}

func openBody(r *http.Request, limit int, pay func(int) error) (b *body, err error) {
	b = &body{Reader: r.Body, limit: limit, pay: pay}
	if r.ContentLength > int64(limit) {
		return nil, b.tooLarge()
	}
	// A compressed stream can go on for ever and yield nothing, so it is bounded too.
	compressed := io.LimitReader(r.Body, int64(limit))
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip":
		b.Reader, err = gzip.NewReader(compressed)
	case "deflate":
		b.Reader, err = zlib.NewReader(compressed)
	default:
		return nil, invalid("expected the Content-Encoding gzip or deflate, got %.20q", encoding)
	}
	if err != nil {
		return nil, invalid("the body cannot be decompressed: %v", err)
	}
	return b, nil
}

func (b *body) Read(data []byte) (int, error) {
	n, err := b.Reader.Read(data[:min(len(data), b.left()+1)])
	if n > b.left() {
		return 0, b.tooLarge()
	}
	if err := b.pay(n); err != nil {
		return 0, err
	}
	b.read += n
	if err != nil && !errors.Is(err, io.EOF) {
		err = invalid("the body cannot be read: %v", err)
	}
	return n, err
}

// left is how many more bytes the limit allows.
func (b *body) left() int { return b.limit - b.read }

func (b *body) tooLarge() error {
	return status.Errorf(codes.ResourceExhausted, "the request is larger than the limit of %s", storage.FormatSize(b.limit))
}

// readControl reads the body of a request that is no inference. It may be empty.
func readControl(r *http.Request, into any) error {
	const limit = 1 << 20
	b, err := openBody(r, limit, func(int) error { return nil })
	if err != nil {
		return err
	}
	text, err := io.ReadAll(b)
	if err != nil || len(text) == 0 {
		return err
	}
	return unmarshal(text, into)
}
