package serve_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/client"
	"github.com/tenon-runtime/tenon/host/serve"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
)

func TestTheToken(t *testing.T) {
	f := start(t, serving(doubling(), host.ServeConfig{TokenFile: write(t, filepath.Join(t.TempDir(), "token"), "s3cret\r\n")}))
	one, password := vectorJSON("FP32", 1, "[1]"), "Basic "+base64.StdEncoding.EncodeToString([]byte("anyone:s3cret"))
	for _, wrong := range []string{"", "Bearer", "Bearer s3cre", "s3cret", password} {
		f.post("m", one, "Authorization", wrong).is(401, "Bearer TOKEN")
		_, err := f.infer(metadata.AppendToOutgoingContext(t.Context(), "authorization", wrong), floatsRequest("m", 1))
		wantStatus(t, err, codes.Unauthenticated, "token")
	}
	for _, path := range []string{"/", "/metrics", "/v2", "/v2/models/m/ready", "/memory.svg", "/v2/health/live/../../models/m"} {
		f.get(path).is(401)
	}
	_, err := f.stream().Recv()
	wantStatus(t, err, codes.Unauthenticated, "token")

	f.get("/v2/health/ready").is(200)
	wantStatus(t, f.conn.Invoke(t.Context(), service+"ServerLive", &pb.Empty{}, &pb.Liveness{}), codes.OK, "")
	large := wrapperspb.Bytes(make([]byte, 1<<20)) // it would count in request_memory
	wantStatus(t, f.conn.Invoke(t.Context(), service+"ServerLive", large, &pb.Liveness{}), codes.InvalidArgument, "should be empty")
	f.get("/", "Authorization", password).is(200)
	f.post("m", one, "Authorization", "bearer s3cret").is(200, "[2]")
	_, err = f.infer(metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer s3cret"), floatsRequest("m", 1))
	wantStatus(t, err, codes.OK, "")
}

func TestOtherOriginsAreRefusedUnlessAllowed(t *testing.T) {
	const app, other, shared = "https://app.example", "https://other.example", "Access-Control-Allow-Origin"
	token, one := write(t, filepath.Join(t.TempDir(), "token"), "s3cret"), vectorJSON("FP32", 1, "[1]")
	f := start(t, serving(doubling(), host.ServeConfig{AllowedOrigins: []string{"https://App.example/"}, TokenFile: token}))
	from := func(origin string) []string { return []string{"Origin", origin, "Authorization", "Bearer s3cret"} }
	for _, r := range []reply{
		f.post("m", one, from(other)...), f.post("m", one, from("null")...), f.get("/metrics", from(other)...),
		f.do("OPTIONS", "/v2/models/m/infer", "", "Origin", other),
		f.get("/memory.svg?model=m", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "no-cors"),
		f.post("m", one, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate"),
	} {
		if r.is(403, "allowed_origins").header.Get(shared) != "" {
			t.Errorf("a refusal is shared: %v", r.header)
		}
	}
	f.post("m", one, from(f.url)...).is(200)
	f.get("/", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate", "Authorization", "Bearer s3cret").is(200)

	preflight := f.do("OPTIONS", "/v2/models/m/infer", "", "Origin", app)
	if preflight.status != 204 || !strings.Contains(preflight.header.Get("Access-Control-Allow-Headers"), "Authorization") {
		t.Errorf("the preflight got %d %v", preflight.status, preflight.header)
	}
	for _, r := range []reply{preflight, f.post("m", one, from(app)...).is(200, "[2]"), f.post("m", one, "Origin", app).is(401)} {
		if r.header.Get(shared) != app {
			t.Errorf("the page cannot read the %d: %v", r.status, r.header)
		}
	}
	for _, wrong := range []string{"app.example", app + "/chat", "https://*.example"} {
		if _, err := host.Open(t.Context(), host.Config{Serve: host.ServeConfig{AllowedOrigins: []string{wrong}}}); err == nil {
			t.Errorf("%s passes for an origin", wrong)
		}
	}
}

func TestAClientThatMayInferCannotChange(t *testing.T) {
	root := files{"infer": "i", "change": "c"}.write(t, t.TempDir())
	f := start(t, serving(doubling(), host.ServeConfig{
		AllowChanges: true, TokenFile: filepath.Join(root, "infer"), ChangeTokenFile: filepath.Join(root, "change"),
	}))
	x := must(tensor.From([]float32{1}))
	defer x.Release()
	for _, c := range []struct {
		authorization string
		status        int
		load, set     codes.Code
	}{{"Bearer i", 403, codes.PermissionDenied, codes.PermissionDenied}, {"Bearer c", 200, codes.OK, codes.NotFound}} {
		ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", c.authorization)
		f.do("POST", "/v2/repository/models/m/unload", "", "Authorization", c.authorization).is(c.status)
		wantStatus(t, f.conn.Invoke(ctx, service+"RepositoryModelLoad", &pb.LoadRequest{ModelName: "m"}, &pb.Empty{}), c.load, "")
		wantStatus(t, client.New(f.conn).SetVariable(ctx, "m", "absent", wire.Dense{Values: x}), c.set, "")
		f.post("m", vectorJSON("FP32", 1, "[1]"), "Authorization", c.authorization).is(200, "[2]")
	}
}

// certify writes a new certificate and its key, and returns settings that trust only it.
func certify(t *testing.T, settings host.ServeConfig, at time.Time) *tls.Config {
	key := ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:ed25519.SeedSize])
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	write(t, settings.TLSKey, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}))
	must(0, os.Chtimes(write(t, settings.TLSCert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), at, at))
	roots := x509.NewCertPool()
	roots.AddCert(must(x509.ParseCertificate(der)))
	return &tls.Config{RootCAs: roots}
}

func TestTLSWithRenewal(t *testing.T) {
	folder := t.TempDir()
	settings := host.ServeConfig{TLSCert: filepath.Join(folder, "cert"), TLSKey: filepath.Join(folder, "key")}
	trust := certify(t, settings, time.Unix(1e9, 0))
	f := start(t, serving(doubling(), settings))
	if _, err := f.ask(false, 1); err == nil || f.get("/v2").status == 200 {
		t.Error("it answers without TLS")
	}
	f.conn.Close()
	f.url = strings.Replace(f.url, "http", "https", 1)
	for range 2 {
		f.client = &http.Client{Transport: &http.Transport{TLSClientConfig: trust}}
		f.conn = must(grpc.NewClient(f.grpc, grpc.WithTransportCredentials(credentials.NewTLS(trust))))
		for _, overHTTP := range []bool{true, false} {
			if y, err := f.ask(overHTTP, 1); err != nil || y[0] != 2 {
				t.Errorf("got %v, %v", y, err)
			}
		}
		f.conn.Close()
		trust = certify(t, settings, time.Now())
	}
}

func TestUnusableSecretsAreErrors(t *testing.T) {
	h, empty := must(host.Open(t.Context(), host.Config{})), write(t, filepath.Join(t.TempDir(), "empty"), "\n")
	defer h.Close()
	for want, settings := range map[string]host.ServeConfig{"token_file": {TokenFile: empty}, "tls_cert": {TLSCert: empty, TLSKey: empty}, "tls_key": {TLSKey: empty}} {
		if _, err := serve.New(h, host.Config{Serve: settings}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}

// as gets a page, or with a body posts it, under another name for the server.
func (f *fixture) as(name, path, body string, headers ...string) reply {
	method := map[bool]string{true: "GET", false: "POST"}[body == ""]
	return f.do(method, path, body, append(headers, "Host", name)...)
}

func TestALoopbackServerAnswersOnlyToLoopbacksNames(t *testing.T) {
	f := start(t, serving(doubling(), host.ServeConfig{}))
	for _, name := range []string{"localhost", "LocalHost.:8000", "app.localhost", "127.0.0.1:1", "[::1]:8000"} {
		f.as(name, "/v2", "").is(200)
	}
	for _, name := range []string{"rebound.example:8000", "localhost.rebound.example", "127.0.0.1.rebound.example", "192.0.2.1"} {
		for _, path := range []string{"/", "/metrics", "/v2/health/live", "/absent"} {
			f.as(name, path, "").is(403, "allowed_hosts")
		}
		f.as(name, "/v2/models/m/infer", vectorJSON("FP32", 1, "[1]"), "Origin", "http://"+name).is(403, "allowed_hosts")
	}
}

func TestAllowedHosts(t *testing.T) {
	token := write(t, filepath.Join(t.TempDir(), "token"), "s3cret")
	for _, c := range []struct {
		settings     host.ServeConfig
		proxy, other int
	}{
		{host.ServeConfig{AllowedHosts: []string{"Proxy.example"}}, 200, 403},
		{host.ServeConfig{AllowedHosts: []string{"proxy.example:443"}, TokenFile: token}, 200, 403},
		{host.ServeConfig{AllowedHosts: []string{"*"}}, 200, 200},
		{host.ServeConfig{TokenFile: token}, 200, 200},
	} {
		f := start(t, serving(doubling(), c.settings))
		f.as("proxy.example:8443", "/v2", "", "Authorization", "Bearer s3cret").is(c.proxy)
		f.as("other.example", "/v2", "", "Authorization", "Bearer s3cret").is(c.other)
	}
	if _, err := host.Open(t.Context(), host.Config{Serve: host.ServeConfig{AllowedHosts: []string{"https://proxy.example"}}}); err == nil {
		t.Error("a URL passes for a host")
	}
}

// everywhere is a loopback listener that claims to be on every interface.
type everywhere struct{ net.Listener }

func (everywhere) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }

// A cluster's proxy connects through loopback, and passes on the service's name.
func TestAServerOnANetworkRefusesUnknownNamesOnlyFromBrowsers(t *testing.T) {
	config := serving(doubling(), host.ServeConfig{})
	f, listener := start(t, config), must(net.Listen("tcp", "127.0.0.1:0"))
	server := must(serve.New(f.host, config))
	defer server.Close()
	must(0, server.Load(t.Context()))
	go func() { _ = server.Serve(t.Context(), everywhere{listener}, nil) }()
	f.url = "http://" + listener.Addr().String()
	const path = "/v2/models/m/infer"
	one := vectorJSON("FP32", 1, "[1]")
	f.as("m.default.svc.example", path, one).is(200)
	f.as("192.0.2.1:8000", path, one, "Origin", "http://192.0.2.1:8000").is(200)
	f.as("rebound.example", path, one, "Origin", "http://rebound.example").is(403, "allowed_hosts")
	for _, page := range []string{"/", "/metrics", "/v2/models/m"} {
		f.as("rebound.example", page, "", "Accept-Language", "en").is(403, "allowed_hosts")
		f.as("rebound.example", page, "", "Accept-Language", "", "User-Agent", "curl").is(403, "allowed_hosts")
		f.as("m.default.example", page, "").is(200)
		f.as("m.default.example", page, "", "Accept-Language", "*", "Sec-Fetch-Mode", "cors").is(200)
		f.as("gpu-box:8000", page, "", "Accept-Language", "en").is(200)
		f.as("m.default.svc.cluster.local", page, "", "Accept-Language", "en").is(200)
	}
}
