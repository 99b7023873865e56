package access

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

type listenerKey struct{}

// ListenerContext is an [http.Server]'s BaseContext. It tells CheckHost where the server
// listens, which a connection does not: a proxy beside it also connects through loopback.
func ListenerContext(listener net.Listener) context.Context {
	return context.WithValue(context.Background(), listenerKey{}, listener.Addr())
}

// IsLoopback reports whether only this machine can reach a TCP address.
func IsLoopback(address any) bool {
	tcp, ok := address.(*net.TCPAddr)
	return ok && tcp.IP.IsLoopback()
}

// CheckHost stops DNS rebinding, in which a web page points its own host name at the server
// and so becomes the server's origin. The page cannot hide that name from the Host header.
func (p *Policy) CheckHost(r *http.Request) error {
	name := hostname(r.Host)
	address := r.Context().Value(listenerKey{})
	if address == nil { // the server is the caller's own
		address = r.Context().Value(http.LocalAddrContextKey)
	}
	if !p.allowsHost(name, IsLoopback(address), mayBeRebound(name, r.Header) && !p.AllowsOrigin(r)) {
		return status.Errorf(codes.PermissionDenied, "the host %.100q is not allowed: add it to allowed_hosts in the config's [serve]", name)
	}
	return nil
}

// privateSuffixes end the names that nobody can register, so no page from outside has one.
var privateSuffixes = []string{".local", ".internal", ".svc", ".lan", ".home.arpa"}

// mayBeRebound reports whether a request under an unknown name may come from such a page. A page's
// GET has no Origin, but a browser adds Accept-Language, which a script cannot remove. Node's fetch
// adds that too, and Sec-Fetch-Mode alone, which no browser does and no script can.
func mayBeRebound(name string, header http.Header) bool {
	if header.Get("Origin") != "" {
		return true
	}
	private := !strings.Contains(name, ".") || slices.ContainsFunc(privateSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
	fromNode := header.Get("Sec-Fetch-Mode") != "" && header.Get("Sec-Fetch-Site") == ""
	return !private && header["Accept-Language"] != nil && !fromNode
}

func (p *Policy) allowsHost(name string, onLoopback, fromBrowser bool) bool {
	ip, _ := netip.ParseAddr(name)
	switch {
	case name == "" || name == "localhost" || strings.HasSuffix(name, ".localhost") || ip.IsLoopback():
		return true
	case ip.IsValid() && !onLoopback: // an address cannot be rebound, and probes use one
		return true
	case len(p.hosts) > 0:
		return slices.ContainsFunc(p.hosts, func(allowed string) bool { return allowed == "*" || hostname(allowed) == name })
	}
	// A page has no token. Without one, a server on a network must answer to names that it
	// cannot know, such as a cluster's, so there it refuses only browsers.
	return p.token != nil || !onLoopback && !fromBrowser
}

// hostname drops the port, and the differences that DNS ignores.
func hostname(host string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}
