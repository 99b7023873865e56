// Package hub takes an hf:// URL and gives local files. It downloads them from the
// Hugging Face Hub, or from a mirror, into the cache that Python's huggingface_hub
// uses, under the same environment variables. Package host calls [Fetch] for one file,
// and [FS] for a checkpoint.
package hub

import (
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	scheme          = "hf://"
	defaultRevision = "main"
)

var (
	// urlForm lets the Hub's own refs keep their slashes. Other revisions escape theirs.
	urlForm  = regexp.MustCompile(`^` + scheme + `(?:models/)?([^/@]+/[^/@]+)(?:@(refs/(?:pr|convert)/[^/]+|[^/]+))?(?:/(.*))?$`)
	repoForm = regexp.MustCompile(`^\w[\w.-]*/\w[\w.-]*$`)
	// commitForm also keeps a server's answer from steering paths.
	commitForm = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// Ref names a model repository, or a file or a folder in it.
type Ref struct {
	// Repo is ORG/REPO.
	Repo string
	// Revision is a branch, a tag or a commit.
	Revision string
	// Path is slash-separated, and empty for the whole repository.
	Path string
}

// IsURL reports whether s is meant for [Parse] rather than the file system.
func IsURL(s string) bool { return strings.HasPrefix(s, scheme) }

// Parse reads hf://[models/]ORG/REPO[@REVISION][/PATH]. The default revision is main. A
// slash in a revision is written %2F, though refs/pr/N needs no escaping.
func Parse(s string) (Ref, error) {
	parts := urlForm.FindStringSubmatch(s)
	if parts == nil {
		return Ref{}, fmt.Errorf("expected %sORG/REPO[@REVISION][/PATH], got %q", scheme, s)
	}
	revision, err := url.PathUnescape(parts[2])
	ref := Ref{Repo: parts[1], Revision: revision, Path: strings.TrimSuffix(parts[3], "/")}
	if revision == "" {
		ref.Revision = defaultRevision
	}
	if err == nil {
		err = ref.check()
	}
	if err != nil {
		return Ref{}, fmt.Errorf("%s: %w", s, err)
	}
	return ref, nil
}

// check makes sure that each part is safe to build a path from.
func (r Ref) check() error {
	switch org, _, _ := strings.Cut(r.Repo, "/"); {
	case org == "models":
		return fmt.Errorf("expected ORG/REPO after %smodels/", scheme)
	case org == "datasets" || org == "spaces" || org == "kernels" || org == "buckets":
		return fmt.Errorf("only the Hub's models can be loaded, not its %s", org)
	case !repoForm.MatchString(r.Repo) || strings.Contains(r.Repo, "--"): // The cache spells "/" as "--".
		return fmt.Errorf("%q is not a valid repository name", r.Repo)
	case !isLocal(r.Revision):
		return fmt.Errorf("%q is not a valid revision", r.Revision)
	case r.Path != "" && !isLocal(r.Path):
		return fmt.Errorf("%q is not a plain path inside the repository", r.Path)
	}
	return nil
}

func isLocal(name string) bool {
	return name != "." && fs.ValidPath(name) && filepath.IsLocal(name) && !strings.ContainsAny(name, "\\\x00")
}

// Sibling names the file at a slash-separated path below r's folder.
func (r Ref) Sibling(relative string) Ref {
	r.Path = path.Join(path.Dir(r.Path), relative)
	return r
}

// String is the inverse of [Parse].
func (r Ref) String() string {
	s := scheme + r.Repo
	if r.Revision != defaultRevision {
		s += "@" + url.PathEscape(r.Revision)
	}
	if r.Path != "" {
		s += "/" + r.Path
	}
	return s
}

func (r Ref) isPinned() bool { return commitForm.MatchString(r.Revision) }

func (r Ref) at(commit string) Ref {
	r.Revision = commit
	return r
}
