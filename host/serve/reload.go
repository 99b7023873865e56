package serve

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/serve/internal/access"
)

// Reload follows a new config, and reads the tokens and every target of [Server.Load] again.
// Models that have appeared are served, and those that have gone are not. No request is
// dropped: a model that fails to load is named in the error, and serves on as it was.
//
// If the config changes what only a restart can, such as a device, nothing is changed.
func (s *Server) Reload(ctx context.Context, config host.Config) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	fillDefaults(&config)
	if keys := needRestart(s.service.Models.Config(), &config); len(keys) > 0 {
		return fmt.Errorf("only a restart can change %s", strings.Join(keys, ", "))
	}
	policy, err := access.NewPolicy(config.Serve)
	if err != nil {
		return err
	}
	s.service.Policy.Store(policy)
	return s.service.Models.Reload(ctx, config)
}

// needRestart returns the keys that differ, of those that the host and the listeners were built from.
func needRestart(old, next *host.Config) []string {
	a, b := old.Serve, next.Serve
	differs := map[string]bool{
		"devices":           !maps.EqualFunc(old.Devices, next.Devices, func(x, y host.DeviceConfig) bool { return reflect.DeepEqual(x, y) }),
		"limits":            old.Limits != next.Limits,
		"debug":             old.Debug != next.Debug,
		"serve.http":        a.HTTP != b.HTTP,
		"serve.grpc":        a.GRPC != b.GRPC,
		"serve.tls_cert":    a.TLSCert != b.TLSCert,
		"serve.tls_key":     a.TLSKey != b.TLSKey,
		"serve.max_request": a.MaxRequest != b.MaxRequest,
		// A config that is read half written must not open the server to everyone.
		"serve.token_file to none":        a.TokenFile != "" && b.TokenFile == "",
		"serve.change_token_file to none": a.ChangeTokenFile != "" && b.ChangeTokenFile == "" && b.AllowChanges,
	}
	maps.DeleteFunc(differs, func(_ string, differs bool) bool { return !differs })
	return slices.Sorted(maps.Keys(differs))
}
