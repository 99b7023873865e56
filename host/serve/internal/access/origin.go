package access

import (
	"net/http"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// AllowsOrigin reports whether the config lets a request's web page use the server. It is
// false for a request that comes from no page.
func (p *Policy) AllowsOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return origin != "" && slices.ContainsFunc(p.origins, func(allowed string) bool {
		return allowed == "*" || strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin)
	})
}

// CheckOrigin refuses what a browser sends for a page of another origin, since any page can
// have it call loopback. Following a link to the server is fine.
func (p *Policy) CheckOrigin(r *http.Request) error {
	if p.AllowsOrigin(r) || r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Mode") == "navigate" {
		return nil
	}
	// net/http trusts every GET, but one here can run a model.
	asPost := &http.Request{Method: http.MethodPost, Host: r.Host, URL: r.URL, Header: r.Header}
	if new(http.CrossOriginProtection).Check(asPost) != nil {
		return status.Error(codes.PermissionDenied, "a browser sent this request from another origin: add it to allowed_origins in the config's [serve]")
	}
	return nil
}
