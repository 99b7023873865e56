package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"
)

// sendPart promises the rest of the model and sends only its next n bytes.
func sendPart(w http.ResponseWriter, r *http.Request, n int) {
	var from int
	_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &from)
	w.Header().Set("Content-Length", fmt.Sprint(len(content)-from))
	w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-999/1000", from))
	w.WriteHeader(http.StatusPartialContent)
	_, _ = io.WriteString(w, content[from:min(from+n, len(content))])
	w.(http.Flusher).Flush()
}

func stallHalfway(w http.ResponseWriter, r *http.Request) {
	sendPart(w, r, 500)
	<-r.Context().Done()
}

func TestTokenStaysWithTheEndpoint(t *testing.T) {
	storage := newServer(t, func(w http.ResponseWriter, r *http.Request) {
		if token := r.Header.Get("Authorization"); token != "" {
			t.Errorf("another port got %q", token)
		}
		_, _ = io.WriteString(w, content)
	})
	_, c := newHub(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer secret":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path != "/renamed":
			http.Redirect(w, r, "/renamed", http.StatusTemporaryRedirect)
		default:
			answering(http.StatusFound, "Location", storage.URL, "ETag", `"of the redirect"`,
				"X-Repo-Commit", commit, "X-Linked-Etag", `"`+etag+`"`, "X-Linked-Size", "1000")(w, r)
		}
	})
	c.token = "secret"
	wantFetch(t, c, model, content)
	storage.wantRequests(t, "GET")
}

func TestPartialFiles(t *testing.T) {
	ignoreRange := onGet(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) })
	wrongRange := onGet(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Range")
		sendPart(w, r, 1000)
	})
	for name, test := range map[string]struct {
		partial string
		handler http.HandlerFunc
		want    []string
	}{
		"resumed":       {content[:300], serveModel, []string{"HEAD", "GET bytes=300-"}},
		"complete":      {content, serveModel, []string{"HEAD"}},
		"corrupt":       {"xyz", serveModel, []string{"HEAD", "GET bytes=3-", "GET"}},
		"too long":      {content + "x", serveModel, []string{"HEAD", "GET"}},
		"range ignored": {content[:303], ignoreRange, []string{"HEAD", "GET bytes=303-"}},
		"range wrong":   {content[:303], wrongRange, []string{"HEAD", "GET bytes=303-", "GET"}},
	} {
		t.Run(name, func(t *testing.T) {
			s, c := newHub(t, test.handler)
			write(t, c.cache.path(model, "blobs", etag+".incomplete"), test.partial)
			wantFetch(t, c, model, content)
			s.wantRequests(t, test.want...)
		})
	}
}

func TestDownloadOutlastsBreaksWhileItAdvances(t *testing.T) {
	_, c := newHub(t, onGet(func(w http.ResponseWriter, r *http.Request) { sendPart(w, r, 77) }))
	wantFetch(t, c, model, content)
}

func TestStalledDownloadIsGivenUp(t *testing.T) {
	_, c := newHub(t, onGet(func(w http.ResponseWriter, r *http.Request) {
		sendPart(w, r, 0)
		<-r.Context().Done()
	}))
	c.stallTimeout = 20 * time.Millisecond
	_, err := c.fetch(t.Context(), model)
	wantError(t, err, "HF_HUB_DOWNLOAD_TIMEOUT")
}

func TestCancelledDownloadResumes(t *testing.T) {
	s, c := newHub(t, onGet(stallHalfway))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c.Progress = func(_ string, done, _ int64) {
		if done == 500 {
			cancel()
		}
	}
	if _, err := c.fetch(ctx, model); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	s.use(serveModel)
	wantFetch(t, c, model, content)
	s.wantRequests(t, "HEAD", "GET", "HEAD", "GET bytes=500-")
}

func TestRetries(t *testing.T) {
	failures := map[int32]int{1: 503, 2: 429, 4: 408}
	var requests atomic.Int32
	s, c := newHub(t, func(w http.ResponseWriter, r *http.Request) {
		if status, ok := failures[requests.Add(1)]; ok {
			w.WriteHeader(status)
		} else {
			serveModel(w, r)
		}
	})
	wantFetch(t, c, model, content)
	s.wantRequests(t, "HEAD", "HEAD", "HEAD", "GET", "GET")

	s.use(answering(http.StatusTooManyRequests, "Retry-After", "3600"))
	_, err := c.fetch(t.Context(), model.Sibling("other"))
	wantError(t, err, "429 Too Many Requests; try again in 1h")
	s.wantRequests(t, "HEAD")
}
