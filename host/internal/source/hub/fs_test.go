package hub

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"testing"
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
			files := FS(t.Context(), onnxFolder, nil)
			var group sync.WaitGroup
			for range 3 {
				group.Go(func() { readFolder(t, files) })
			}
			group.Wait()
			wantFile(t, c.cache.path(model, ".no_exist", commit, "onnx/optional.json"), "")
			s.requests = nil

			readFolder(t, FS(t.Context(), onnxFolder, nil))
			s.wantRequests(t, "HEAD")
			readFolder(t, FS(t.Context(), onnxFolder.at(commit), nil))
			s.use(answering(http.StatusServiceUnavailable))
			readFolder(t, FS(t.Context(), onnxFolder, nil))
			s.wantRequests(t, "HEAD")

			t.Setenv("HF_HUB_OFFLINE", "1")
			files = FS(t.Context(), onnxFolder, nil)
			readFolder(t, files)
			if _, err := files.Open("unknown.json"); err == nil || errors.Is(err, fs.ErrNotExist) {
				t.Errorf("a file that was never asked for gives %v", err)
			}
			s.wantRequests(t)
		})
	}
}

func TestFSKeepsToOneCommit(t *testing.T) {
	s, _ := newHub(t, serveModel)
	files := FS(t.Context(), onnxFolder, nil)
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
