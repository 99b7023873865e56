package hub

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	model   = Ref{"org/repo", "main", "onnx/model.onnx"}
	commit  = strings.Repeat("a", 40)
	content = strings.Repeat("0123456789", 100)
	etag    = fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
)

// server listens on loopback, and logs each request as its method and range.
type server struct {
	*httptest.Server
	mu       sync.Mutex
	handler  http.HandlerFunc
	requests []string
}

func newServer(t *testing.T, handler http.HandlerFunc) *server {
	s := &server{handler: handler}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, strings.TrimSpace(r.Method+" "+r.Header.Get("Range")))
		handler := s.handler
		s.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

// newHub points the environment at a new server and an empty cache.
func newHub(t *testing.T, handler http.HandlerFunc) (*server, *client) {
	cleanEnvironment(t)
	s := newServer(t, handler)
	t.Setenv("HF_ENDPOINT", s.URL+"/")
	c := newClient(t)
	c.backoff = time.Millisecond
	return s, c
}

func (s *server) use(handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handler = handler
}

// wantRequests checks the requests since the last check.
func (s *server) wantRequests(t *testing.T, want ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.requests, want) {
		t.Errorf("got requests %q, want %q", s.requests, want)
	}
	s.requests = nil
}

func serving(commit, etag, content string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Repo-Commit", commit)
		w.Header().Set("ETag", `W/"`+etag+`"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}
}

var serveModel = serving(commit, etag, content)

// onGet describes the model correctly, and leaves its download to get.
func onGet(get http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			get(w, r)
		} else {
			serveModel(w, r)
		}
	}
}

// answering replies with a status and pairs of header names and values.
func answering(status int, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
	}
}

func wantFetch(t *testing.T, c *client, ref Ref, want string) {
	t.Helper()
	pinned, err := c.fetch(t.Context(), ref)
	must(t, err)
	wantFile(t, c.cache.snapshot(pinned), want)
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Fatalf("%s: got %d bytes %.20q, %v; want %d bytes %.20q", path, len(got), got, err, len(want), want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want %q", err, want)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(content), 0o666))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
