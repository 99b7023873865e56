package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/format/textfile"
)

// token is the digest of a secret. Digests have one length, so comparing them does not give
// the secret's length away.
type token [sha256.Size]byte

// readToken reads a file of one word. With no path there is no token.
func readToken(path string) (*token, error) {
	const longest, largestFile = 4096, 1 << 20
	if path == "" {
		return nil, nil
	}
	text, err := textfile.ReadFile(path, largestFile)
	if err != nil {
		return nil, err
	}
	secret := strings.TrimSpace(text)
	if secret == "" || len(secret) > longest || strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fmt.Errorf("expected %s to hold one word of 1 to %d ASCII characters", path, longest)
	}
	return new(token(sha256.Sum256([]byte(secret)))), nil
}

func (t *token) is(secret string) bool {
	digest := sha256.Sum256([]byte(secret))
	return t != nil && subtle.ConstantTimeCompare(digest[:], t[:]) == 1
}

// Bearer returns the secrets in the values of an Authorization header.
func Bearer(authorizations []string) (secrets []string) {
	for _, value := range authorizations {
		if scheme, secret, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "Bearer") {
			secrets = append(secrets, strings.TrimSpace(secret))
		}
	}
	return secrets
}
