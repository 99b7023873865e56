package hub

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"
	"sync"
	"testing"
	"time"
)

var onnxFolder = Ref{"org/repo", "main", "onnx"}

// repository has the model and answers as missing does for any other file.
func repository(missing http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/"+model.Path):
			serveModel(w, r)
		case r.URL.Path == "/api/models/org/repo/revision/main":
			fmt.Fprintf(w, `{"sha": %q}`, commit)
		default:
			missing(w, r)
		}
	}
}

// readFolder opens a file that is missing and one that is there.
func readFolder(t *testing.T, files fs.FS) {
	t.Helper()
	if _, err := files.Open("optional.json"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
	file, err := files.Open("model.onnx")
	if err != nil {
		t.Error(err)
		return
	}
	defer file.Close()
	got := make([]byte, 3)
	if _, err := file.(io.ReaderAt).ReadAt(got, 997); err != nil || string(got) != "789" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFSRemembersWhatIsThereAndWhatIsNot(t *testing.T) {
	for name, missing := range map[string]http.HandlerFunc{
		"hub":    answering(404, "X-Error-Code", missingFile, "X-Repo-Commit", commit),
		"mirror": answering(404),
	} {
		t.Run(name, func(t *testing.T) {
			s, c := newHub(t, repository(missing))
			files := FS(t.Context(), onnxFolder, Reporter{})
			var group sync.WaitGroup
			for range 3 {
				group.Go(func() { readFolder(t, files) })
			}
			group.Wait()
			// Python believes .no_exist for ever, so only the Hub's own word goes there.
			if noted := sizeOf(c.cache.path(model, ".no_exist", commit, "onnx/optional.json")) == 0; noted != (name == "hub") {
				t.Errorf("in .no_exist: %v", noted)
			}
			s.requests = nil

			readFolder(t, FS(t.Context(), onnxFolder, Reporter{}))
			s.wantRequests(t, "HEAD")
			readFolder(t, FS(t.Context(), onnxFolder.at(commit), Reporter{}))
			s.use(answering(http.StatusServiceUnavailable))
			readFolder(t, FS(t.Context(), onnxFolder, Reporter{}))
			s.wantRequests(t, "HEAD")

			t.Setenv("HF_HUB_OFFLINE", "1")
			files = FS(t.Context(), onnxFolder, Reporter{})
			readFolder(t, files)
			if _, err := files.Open("unknown.json"); err == nil || errors.Is(err, fs.ErrNotExist) {
				t.Errorf("a file that was never asked for gives %v", err)
			}
			s.wantRequests(t)
		})
	}
}

func TestFSAsksAMirrorAgainAfterADay(t *testing.T) {
	s, c := newHub(t, repository(answering(404)))
	readFolder(t, FS(t.Context(), onnxFolder, Reporter{}))
	long := time.Now().Add(-mirrorAbsenceTTL)
	must(t, os.Chtimes(c.cache.unserved(model.Sibling("optional.json").at(commit)), long, long))
	s.use(answering(http.StatusBadGateway))
	readFolder(t, FS(t.Context(), onnxFolder, Reporter{}))

	s.use(serveModel)
	_, err := fs.ReadFile(FS(t.Context(), onnxFolder, Reporter{}), "optional.json")
	must(t, err)
}

func TestFSFollowsABranchOnAMirrorWithNoAPI(t *testing.T) {
	s, _ := newHub(t, nil)
	for _, version := range []string{"a", "b"} {
		s.use(func(w http.ResponseWriter, r *http.Request) {
			if path.Base(r.URL.Path) == "config.json" {
				serving(strings.Repeat(version, 40), version, version)(w, r)
			} else {
				http.NotFound(w, r)
			}
		})
		files := FS(t.Context(), Ref{"org/repo", "main", ""}, Reporter{})
		if _, err := files.Open("modules.json"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a missing file gives %v", err)
		}
		if got, err := fs.ReadFile(files, "config.json"); string(got) != version {
			t.Errorf("got %q, %v; want %q", got, err, version)
		}
	}
}

func TestFSReadsWhatPythonDownloadedWhole(t *testing.T) {
	s, c := newHub(t, serveModel)
	write(t, c.cache.path(model, "refs/main"), commit)
	write(t, c.cache.snapshot(model.at(commit)), content)
	write(t, c.cache.path(model, "trees", commit+".json"), `{"format_version": 1, "files": {"onnx/model.onnx": {"size": 1000}, "onnx/skipped": {}}}`)
	t.Setenv("HF_HUB_OFFLINE", "1")
	files := FS(t.Context(), onnxFolder, Reporter{})
	readFolder(t, files)
	_, err := files.Open("skipped")
	wantError(t, err, "HF_HUB_OFFLINE forbids")
	s.wantRequests(t)
}

func TestFSKeepsToOneCommit(t *testing.T) {
	s, _ := newHub(t, serveModel)
	files := FS(t.Context(), onnxFolder, Reporter{})
	_, err := fs.ReadFile(files, "first")
	must(t, err)
	s.use(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, commit) {
			serveModel(w, r)
		} else {
			serving(strings.Repeat("b", 40), helloID, "hello\n")(w, r)
		}
	})
	if got, err := fs.ReadFile(files, "second"); string(got) != content {
		t.Errorf("got %.20q, %v", got, err)
	}
}

func TestFSTellsAFailureFromAMissingFile(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"repository org/repo does not exist": answering(404, "X-Error-Code", "RepoNotFound"),
		"or it is private":                   answering(401),
		"is gated":                           answering(403, "X-Error-Code", "GatedRepo"),
		"has no revision":                    answering(404, "X-Error-Code", missingRevision),
		"check the repository":               answering(404),
		"no answer from":                     func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		for _, ref := range []Ref{onnxFolder, onnxFolder.at(commit)} {
			_, c := newHub(t, handler)
			files := &folder{ctx: t.Context(), ref: ref, client: func() (*client, error) { return c, nil }}
			_, err := files.Open("config.json")
			wantError(t, err, want)
			if errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), "\n") {
				t.Errorf("%s: got %q, which passes for a missing file or takes two lines", ref, err)
			}
		}
	}
}

func TestFSAsksForLikelyFilesAtOnce(t *testing.T) {
	var bothAsked sync.WaitGroup
	bothAsked.Add(2)
	s, _ := newHub(t, repository(func(w http.ResponseWriter, r *http.Request) {
		bothAsked.Done()
		bothAsked.Wait() // One request after the other would time out here.
		answering(404, "X-Error-Code", missingFile, "X-Repo-Commit", commit)(w, r)
	}))
	open := func() fs.FS { return FS(t.Context(), onnxFolder, Reporter{}, "optional.json", "other.json") }
	_, err := fs.ReadFile(open(), "model.onnx")
	must(t, err)
	s.wantRequests(t, "HEAD", "HEAD", "HEAD", "HEAD", "GET")
	readFolder(t, open())
	s.wantRequests(t, "HEAD")
}
