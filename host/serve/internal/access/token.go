// Package access decides who may use the server.
package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"io"
	"os"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Token is the digest of the secret that clients must show. The nil Token admits everyone.
type Token [sha256.Size]byte

// ErrDenied is for a request without the token.
var ErrDenied = status.Error(codes.Unauthenticated, `expected the server's token, as "Authorization: Bearer TOKEN"`)

// ReadToken reads a file of one line. With no path there is no token.
func ReadToken(path string) (*Token, error) {
	const longest = 4096
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, longest+1))
	if err != nil {
		return nil, err
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF"))
	if secret == "" || len(data) > longest || strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fmt.Errorf("expected %s to hold one word of 1 to %d ASCII characters", path, longest)
	}
	return new(Token(sha256.Sum256([]byte(secret)))), nil
}

// Admits checks the value of an Authorization header.
func (t *Token) Admits(authorization string) bool {
	scheme, secret, _ := strings.Cut(authorization, " ")
	return t == nil || strings.EqualFold(scheme, "Bearer") && t.Is(strings.TrimSpace(secret))
}

// Is compares in a time that tells nothing of the secret.
func (t *Token) Is(secret string) bool {
	digest := sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(digest[:], t[:]) == 1
}
