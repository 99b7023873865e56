// Package access decides who may use the server. It takes the config's [serve] table, and
// gives the HTTP and gRPC guards a [Policy] to ask, and the listeners their TLS settings.
package access

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host"
)

// Policy is the rules of one config. It never changes: a reload makes another.
type Policy struct {
	token *token // nil if none is needed
	hosts []string
}

// NewPolicy reads the files that the settings name.
func NewPolicy(settings host.ServeConfig) (p *Policy, err error) {
	p = &Policy{hosts: settings.AllowedHosts}
	if p.token, err = readToken(settings.TokenFile); err != nil {
		return nil, fmt.Errorf("serve.token_file: %w", err)
	}
	return p, nil
}

// HasToken reports whether clients need a token.
func (p *Policy) HasToken() bool { return p.token != nil }

var errNoToken = status.Error(codes.Unauthenticated, `expected the server's token, as "Authorization: Bearer TOKEN"`)

// Admit checks the secrets that came with a request, and returns the request's context.
func (p *Policy) Admit(ctx context.Context, secrets ...string) (context.Context, error) {
	if p.token != nil && !slices.ContainsFunc(secrets, p.token.is) {
		return nil, errNoToken
	}
	return ctx, nil
}
