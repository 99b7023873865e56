package hub

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// helloID is what git calls a blob that holds "hello\n".
const helloID = "ce013625030ba8dba906f756967f9e9ca394464a"

func TestFetchFillsTheCache(t *testing.T) {
	s, c := newHub(t, serveModel)
	var last int64
	path, pinned, err := Fetch(t.Context(), model, Reporter{Progress: func(name string, done, total int64) {
		if name != model.Path || done < last || total != 1000 {
			t.Errorf("progress(%q, %d, %d) after %d", name, done, total, last)
		}
		last = done
	}})
	must(t, err)
	folder := filepath.Join(string(c.cache), "models--org--repo")
	if path != filepath.Join(folder, "snapshots", commit, "onnx", "model.onnx") || pinned != model.at(commit) || last != 1000 {
		t.Errorf("got %s, %v and progress %d", path, pinned, last)
	}
	wantFile(t, path, content)
	wantFile(t, filepath.Join(folder, "refs", "main"), commit)
	if target, _ := os.Readlink(path); runtime.GOOS != "windows" && target != "../../../blobs/"+etag {
		t.Errorf("the snapshot links to %q", target)
	}
	s.wantRequests(t, "HEAD", "GET")

	wantFetch(t, c, model, content)
	s.wantRequests(t, "HEAD")
	wantFetch(t, c, pinned, content)
	s.wantRequests(t)
}

func TestFetchEscapesTheURL(t *testing.T) {
	_, c := newHub(t, func(w http.ResponseWriter, r *http.Request) {
		revision := commit
		if r.Method == http.MethodHead {
			revision = "refs%2Fpr%2F1"
		}
		if want := "/org/repo/resolve/" + revision + "/a%20b/%23%25.onnx"; r.RequestURI != want {
			t.Errorf("got %s, want %s", r.RequestURI, want)
		}
		serveModel(w, r)
	})
	wantFetch(t, c, Ref{"org/repo", "refs/pr/1", "a b/#%.onnx"}, content)
	wantFile(t, c.cache.path(model, "refs/refs/pr/1"), commit)
}

func TestBranchMovesOnlyOnceTheFileIsThere(t *testing.T) {
	s, c := newHub(t, serveModel)
	wantFetch(t, c, model, content)
	next := strings.Repeat("b", 40)

	sum := fmt.Sprintf("%x", sha256.Sum256([]byte("hello\n")))
	s.use(serving(next, sum, "jello\n"))
	_, err := c.fetch(t.Context(), model)
	wantError(t, err, "expected checksum "+sum)
	wantFile(t, c.cache.path(model, "refs/main"), commit)
	if left, _ := filepath.Glob(c.cache.path(model, "blobs", sum+"*")); left != nil {
		t.Errorf("corrupt data stays in %v", left)
	}

	s.use(serving(next, helloID, "hello\n"))
	wantFetch(t, c, model, "hello\n")
	wantFile(t, c.cache.path(model, "refs/main"), next)
	wantFetch(t, c, model.at(commit), content)
}

func TestDamagedCacheIsRepaired(t *testing.T) {
	_, c := newHub(t, serveModel)
	wantFetch(t, c, model, content)
	must(t, os.Truncate(c.cache.snapshot(model.at(commit)), 10))
	wantFetch(t, c, model, content)
}

func TestOffline(t *testing.T) {
	s, c := newHub(t, serveModel)
	write(t, c.cache.path(model, "refs/main"), commit)
	write(t, c.cache.path(model, "snapshots", commit, model.Path), content)
	t.Setenv("HF_HUB_OFFLINE", "on")
	wantFetch(t, newClient(t), model, content)
	_, _, err := Fetch(t.Context(), model.Sibling("other"), Reporter{})
	wantError(t, err, "hf://org/repo/onnx/other: it is not in the cache at "+string(c.cache)+", and HF_HUB_OFFLINE")
	s.wantRequests(t)
}

func TestCacheAnswersWhenTheHubCannot(t *testing.T) {
	s, c := newHub(t, serveModel)
	wantFetch(t, c, model, content)
	s.wantRequests(t, "HEAD", "GET")
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusUnauthorized, http.StatusOK} {
		s.use(answering(status))
		wantFetch(t, c, model, content)
		s.wantRequests(t, "HEAD")
	}

	s.use(answering(http.StatusNotFound, "X-Error-Code", "EntryNotFound"))
	_, err := c.fetch(t.Context(), model)
	wantError(t, err, "has no file")

	s.use(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	wantFetch(t, c, model, content)
	_, err = c.fetch(t.Context(), model.Sibling("other"))
	wantError(t, err, "gave up after 5 attempts: no answer from 127.0.0.1")

	s.use(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	c.describeTimeout = 10 * time.Millisecond
	wantFetch(t, c, model, content)
	_, err = c.fetch(t.Context(), model.Sibling("other"))
	wantError(t, err, "HF_HUB_ETAG_TIMEOUT")
}

func TestRefusals(t *testing.T) {
	for _, test := range []struct {
		status     int
		code, want string
		is         error
	}{
		{404, "RepoNotFound", "repository org/repo does not exist", fs.ErrNotExist},
		{401, "", "or it is private: set HF_TOKEN", fs.ErrPermission},
		{404, "RevisionNotFound", `has no revision "main"`, fs.ErrNotExist},
		{404, "EntryNotFound", `has no file "onnx/model.onnx"`, fs.ErrNotExist},
		{403, "GatedRepo", "is gated: ask for access", fs.ErrPermission},
		{403, "", "for repository org/repo: check its name", fs.ErrPermission},
		{404, "", "404 Not Found", fs.ErrNotExist},
	} {
		s, _ := newHub(t, answering(test.status, "X-Error-Code", test.code))
		_, _, err := Fetch(t.Context(), model, Reporter{})
		wantError(t, err, test.want)
		if !errors.Is(err, test.is) {
			t.Errorf("%v is not %v", err, test.is)
		}
		s.wantRequests(t, "HEAD")
	}
}

func TestAbsenceFromACommitIsRemembered(t *testing.T) {
	s, c := newHub(t, answering(404, "X-Error-Code", "EntryNotFound", "X-Repo-Commit", commit))
	for range 2 {
		_, err := c.fetch(t.Context(), model.at(commit))
		wantError(t, err, "has no file")
	}
	s.wantRequests(t, "HEAD")
}

func TestNothingSteersPaths(t *testing.T) {
	for _, test := range []struct {
		ref                Ref
		commit, etag, want string
	}{
		{model, "../../x", etag, "expected a commit"},
		{model.at(strings.Repeat("c", 40)), commit, etag, "the commit that was asked for"},
		{model.Sibling("../../x"), commit, etag, "inside the repository"},
	} {
		_, c := newHub(t, serving(test.commit, test.etag, content))
		_, err := c.fetch(t.Context(), test.ref)
		wantError(t, err, test.want)
		if _, err := os.Stat(string(c.cache)); err == nil {
			t.Errorf("%s: the cache was written to", test.want)
		}
	}
}

func TestConcurrentFetchesDownloadOnce(t *testing.T) {
	var downloads atomic.Int32
	_, c := newHub(t, onGet(func(w http.ResponseWriter, r *http.Request) {
		downloads.Add(1)
		serveModel(w, r)
	}))
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if _, err := c.fetch(t.Context(), model); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	wantFetch(t, c, model, content)
	if n := downloads.Load(); n != 1 {
		t.Errorf("%d downloads", n)
	}
}

func TestWaitingForALockEndsWithTheContext(t *testing.T) {
	_, c := newHub(t, serveModel)
	lock, err := c.cache.lock(t.Context(), model, etag)
	must(t, err)
	defer lock.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := c.fetch(ctx, model); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
