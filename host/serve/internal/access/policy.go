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
	token, changeToken *token // nil if none is needed
	hosts, origins     []string
	allowChanges       bool
}

// NewPolicy reads the files that the settings name.
func NewPolicy(settings host.ServeConfig) (p *Policy, err error) {
	p = &Policy{hosts: settings.AllowedHosts, origins: settings.AllowedOrigins, allowChanges: settings.AllowChanges}
	if p.token, err = readToken(settings.TokenFile); err != nil {
		return nil, fmt.Errorf("serve.token_file: %w", err)
	}
	if p.changeToken, err = readToken(settings.ChangeTokenFile); err != nil {
		return nil, fmt.Errorf("serve.change_token_file: %w", err)
	}
	return p, nil
}

// HasToken reports whether clients need a token.
func (p *Policy) HasToken() bool { return p.token != nil }

var errNoToken = status.Error(codes.Unauthenticated, `expected the server's token, as "Authorization: Bearer TOKEN"`)

type secretsKey struct{}

// Admit checks the secrets that came with a request. The context that it returns keeps them
// for MayChange.
func (p *Policy) Admit(ctx context.Context, secrets ...string) (context.Context, error) {
	if p.token != nil && !slices.ContainsFunc(secrets, p.token.is) && !slices.ContainsFunc(secrets, p.changeToken.is) {
		return nil, errNoToken
	}
	return context.WithValue(ctx, secretsKey{}, secrets), nil
}

// MayChange fails unless an admitted request may load and unload models, and set variables.
func (p *Policy) MayChange(ctx context.Context) error {
	secrets, _ := ctx.Value(secretsKey{}).([]string)
	switch {
	case !p.allowChanges:
		return status.Error(codes.PermissionDenied, "changes are off: set allow_changes in the config's [serve]")
	case p.changeToken != nil && !slices.ContainsFunc(secrets, p.changeToken.is):
		return status.Error(codes.PermissionDenied, "changes need the token in the server's change_token_file")
	}
	return nil
}
