package hub

import (
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// The tests in this file hold the client to what huggingface_hub accepts and does.

func TestAnyETagWillDo(t *testing.T) {
	for _, etag := range []string{"5f3a-3e8", "../../x", fmt.Sprintf("%x", md5.Sum([]byte(content))), strings.Repeat("c", 40), strings.Repeat("z", 64)} {
		s, c := newHub(t, serving(commit, etag, content))
		wantFetch(t, c, model, content)
		s.requests = nil
		wantFetch(t, c, model, content)
		s.wantRequests(t, "HEAD")
	}
}

func TestFilesThatShareAnOpaqueETagStayApart(t *testing.T) {
	_, c := newHub(t, func(w http.ResponseWriter, r *http.Request) { serving(commit, "5f3a-1", path.Base(r.URL.Path))(w, r) })
	wantFetch(t, c, model.Sibling("1"), "1")
	wantFetch(t, c, model.Sibling("2"), "2")
}

func TestSmallFileThatArrivesDamagedIsFetchedAgain(t *testing.T) {
	var downloads atomic.Int32
	_, c := newHub(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && downloads.Add(1) == 1 {
			serving(commit, helloID, "jello\n")(w, r)
		} else {
			serving(commit, helloID, "hello\n")(w, r)
		}
	})
	wantFetch(t, c, model, "hello\n")
}

func TestHeadNeedsNoLength(t *testing.T) {
	for name, get := range map[string]http.HandlerFunc{
		"a length":  serveModel,
		"in pieces": func(w http.ResponseWriter, r *http.Request) { sendPart(w, r, 400) },
		"chunked":   chunked(content),
	} {
		t.Run(name, func(t *testing.T) {
			_, c := newHub(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodHead {
					answering(200, "X-Repo-Commit", commit, "ETag", `"opaque"`)(w, r)
				} else {
					get(w, r)
				}
			})
			wantFetch(t, c, model, content)
			wantFetch(t, c, model, content)
		})
	}
}

func chunked(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.(http.Flusher).Flush()
		_, _ = io.WriteString(w, body)
	}
}

func TestDownloadMustBeWhatWasAnnounced(t *testing.T) {
	for want, get := range map[string]http.HandlerFunc{
		"has 5 bytes, not the 1000": serving(commit, etag, "login"),
		"longer than the 1000":      chunked(content + "x"),
		"stopped after 5 bytes":     chunked("login"),
		"Content-Encoding":          answering(200, "Content-Encoding", "gzip"),
	} {
		_, c := newHub(t, onGet(get))
		_, err := c.fetch(t.Context(), model)
		wantError(t, err, want)
	}
}

func TestRedirectThatDescribesTheFileIsNotFollowedByHead(t *testing.T) {
	_, c := newHub(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/storage":
			answering(302, "Location", "/storage", "X-Repo-Commit", commit, "X-Linked-Etag", `"`+etag+`"`)(w, r)
		case r.Method == http.MethodHead:
			w.WriteHeader(http.StatusForbidden)
		default:
			_, _ = io.WriteString(w, content)
		}
	})
	wantFetch(t, c, model, content)
}

func TestMirrorMayRedirectToAnotherHub(t *testing.T) {
	origin := newServer(t, func(w http.ResponseWriter, r *http.Request) {
		if token := r.Header.Get("Authorization"); token != "" {
			t.Errorf("another port got %q", token)
		}
		serveModel(w, r)
	})
	_, c := newHub(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, origin.URL+r.RequestURI, http.StatusPermanentRedirect)
	})
	c.token = "hf_secret"
	wantFetch(t, c, model, content)
}

func TestWhich404OutweighsTheCache(t *testing.T) {
	s, c := newHub(t, serveModel)
	wantFetch(t, c, model, content)
	for _, code := range []string{"", "RepoNotFound"} {
		s.use(answering(404, "X-Error-Code", code))
		wantFetch(t, c, model, content)
	}
	for _, code := range []string{missingRevision, missingFile} {
		s.use(answering(404, "X-Error-Code", code, "X-Repo-Commit", strings.Repeat("b", 40)))
		if _, err := c.fetch(t.Context(), model); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v", code, err)
		}
	}
	c.offline = "HF_HUB_OFFLINE"
	_, err := c.fetch(t.Context(), model)
	wantError(t, err, "has no file")
}

func TestRateLimitIsWaitedOut(t *testing.T) {
	s, c := newHub(t, answering(429, "RateLimit", `"resolvers";r=0;t=240`))
	var log strings.Builder
	c.Logger = slog.New(slog.NewTextHandler(&log, nil))
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if _, err := c.fetch(ctx, model); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(log.String(), "for=4m1s") {
		t.Errorf("got %v, and the log %q", err, log.String())
	}
	s.wantRequests(t, "HEAD")
}

func TestRequestedWait(t *testing.T) {
	for _, test := range []struct {
		name, value string
		seconds     time.Duration
	}{
		{"RateLimit", `"api"; r=0; t=55`, 56},
		{"RateLimit", `"api";r=10;t=200, "resolvers";r=0;t=90`, 91},
		{"RateLimit", `"api";r=10;t=200`, 0},
		{"Retry-After", "120", 120},
		{"Retry-After", "Wed, 21 Oct 2015 07:28:00 GMT", 0},
	} {
		header := http.Header{}
		header.Set(test.name, test.value)
		if got := requestedWait(header); got != test.seconds*time.Second {
			t.Errorf("%s: %s: got %v", test.name, test.value, got)
		}
	}
}
