// Package web has what all of the server's HTTP routes share. [Guard] takes the routes, and
// gives a handler that applies the access policy and the size limits before any of them.
// Routes answer through [WriteJSON] and [Refuse].
package web

import (
	"cmp"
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
	_, route := g.Routes.Handler(r)
	g.recorded(w, r, route, func(w http.ResponseWriter, r *http.Request) { g.serve(w, r, route != "") })
}

func (g *Guard) serve(w http.ResponseWriter, r *http.Request, routed bool) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	policy := g.Service.Policy.Load()
	if answered := share(w, r, policy); answered {
		return
	}
	claim := g.Service.NewClaim()
	defer claim.Release()
	admitted, err := g.admit(w, r, policy, claim)
	if err != nil {
		g.Service.CountRefusal("", err)
		Refuse(w, r, err)
	} else if !routed {
		g.noRoute(w, r)
	} else {
		g.Routes.ServeHTTP(w, admitted)
	}
}

// share tells a browser that a page of an allowed origin may read the answer (CORS). It
// answers the preflight request, which has no token and reaches no route.
func share(w http.ResponseWriter, r *http.Request, policy *access.Policy) (answered bool) {
	header := w.Header()
	header.Add("Vary", "Origin")
	if !policy.AllowsOrigin(r) {
		return false
	}
	header.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	header.Set("Access-Control-Expose-Headers", "*")
	if r.Method != http.MethodOptions {
		return false
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST")
	header.Set("Access-Control-Allow-Headers", "Authorization, *") // the star leaves Authorization out
	header.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return true
}

// admit returns the request as the routes are to see it.
func (g *Guard) admit(w http.ResponseWriter, r *http.Request, policy *access.Policy, claim *inference.Claim) (*http.Request, error) {
	if err := cmp.Or(policy.CheckHost(r), policy.CheckOrigin(r)); err != nil {
		return nil, err
	}
	if g.Probes[r.URL.Path] && r.ContentLength == 0 { // with a body, anyone could fill request_memory
		return r, nil
	}
	secrets := access.Bearer(r.Header.Values("Authorization"))
	// A browser can only send a token as a password. It sends that unasked, so it only reads with it.
	if _, password, given := r.BasicAuth(); given && r.Method == http.MethodGet {
		secrets = append(secrets, password)
	}
	ctx, err := policy.Admit(r.Context(), secrets...)
	if err != nil {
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
			refuseWith(w, r, http.StatusMethodNotAllowed, inference.Invalid("expected the method %s", method))
			return
		}
	}
	Refuse(w, r, status.Errorf(codes.NotFound, "there is no route %.200q", r.URL.Path))
}
