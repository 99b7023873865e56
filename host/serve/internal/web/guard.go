// Package web has what all of the server's HTTP routes share. [Guard] takes the routes, and
// gives a handler that applies the access policy and the size limits before any of them.
// Routes answer through [WriteJSON] and [Refuse].
package web

import (
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host/serve/internal/access"
	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
)

// Guard checks each request's host, origin and token. The routes then find its body
// decompressed, bounded by max_request and counted in request_memory; see [BodyOf].
type Guard struct {
	Service *inference.Service
	Routes  *http.ServeMux
	// Probes are the paths that need no token.
	Probes map[string]bool
}

func (g *Guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	claim := g.Service.NewClaim()
	defer claim.Release()
	admitted, err := g.admit(w, r, claim)
	if err != nil {
		g.Service.CountRefusal("", err)
		Refuse(w, r, err)
	} else if _, pattern := g.Routes.Handler(r); pattern == "" {
		g.noRoute(w, r)
	} else {
		g.Routes.ServeHTTP(w, admitted)
	}
}

// admit returns the request as the routes are to see it.
func (g *Guard) admit(w http.ResponseWriter, r *http.Request, claim *inference.Claim) (_ *http.Request, err error) {
	policy, ctx := g.Service.Policy.Load(), r.Context()
	if err := policy.CheckHost(r); err != nil {
		return nil, err
	}
	if new(http.CrossOriginProtection).Check(r) != nil { // any web page can have a browser post to loopback
		return nil, status.Error(codes.PermissionDenied, "a browser sent this request from another origin")
	}
	if g.Probes[r.URL.Path] && r.ContentLength == 0 { // with a body, anyone could fill request_memory
		return r, nil
	}
	secrets := access.Bearer(r.Header.Values("Authorization"))
	// A browser can only send a token as a password. It sends that unasked, so it only reads with it.
	if _, password, given := r.BasicAuth(); given && r.Method == http.MethodGet {
		secrets = append(secrets, password)
	}
	if ctx, err = policy.Admit(ctx, secrets...); err != nil {
		w.Header().Add("WWW-Authenticate", "Bearer")
		if r.Method == http.MethodGet {
			w.Header().Add("WWW-Authenticate", `Basic realm="Tenon: the password is the token"`)
		}
		return nil, err
	}
	admitted := r.WithContext(ctx)
	admitted.Body, err = openBody(r, int(g.Service.Settings().MaxRequest), claim)
	return admitted, err
}

// noRoute answers in JSON, where the mux would answer in plain text.
func (g *Guard) noRoute(w http.ResponseWriter, r *http.Request) {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		other := *r
		other.Method = method
		if _, pattern := g.Routes.Handler(&other); pattern != "" {
			w.Header().Set("Allow", method)
			refuseWith(w, r, http.StatusMethodNotAllowed, "expected the method "+method)
			return
		}
	}
	Refuse(w, r, status.Errorf(codes.NotFound, "there is no route %.200q", r.URL.Path))
}
