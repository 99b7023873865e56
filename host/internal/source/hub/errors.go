package hub

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
)

// refusal is an answer from the Hub that asking again would not change.
type refusal struct {
	status int
	// code is the Hub's X-Error-Code, which mirrors leave out.
	code   string
	reason string
}

const (
	missingFile     = "EntryNotFound"
	missingRevision = "RevisionNotFound"
)

// notFound returns the code of a 404, and false for any other error.
func notFound(err error) (code string, ok bool) {
	if r, ok := errors.AsType[*refusal](err); ok && r.status == http.StatusNotFound {
		return r.code, true
	}
	return "", false
}

func (r *refusal) Error() string { return r.reason }

func (r *refusal) Unwrap() error {
	switch r.status {
	case http.StatusNotFound:
		return fs.ErrNotExist
	case http.StatusUnauthorized, http.StatusForbidden:
		return fs.ErrPermission
	}
	return nil
}

func noSuchFile(ref Ref) error {
	reason := fmt.Sprintf("repository %s has no file %q at revision %s", ref.Repo, ref.Path, ref.Revision)
	if first, _, _ := strings.Cut(ref.Path, "/"); first == "blob" || first == "resolve" {
		reason += fmt.Sprintf("; leave out the %s/REVISION/ of the web address", first)
	}
	return &refusal{http.StatusNotFound, missingFile, reason}
}

func (c *client) notCached() error {
	return fmt.Errorf("it is not in the cache at %s, and %s forbids a download: run once without it", c.cache, c.offline)
}

func (c *client) unlikeHub(expected, got string) error {
	return fmt.Errorf("%s does not answer like the Hugging Face Hub: expected %s, got %q", c.endpoint.Host, expected, got)
}

// statusError explains a response that does not carry the file.
func (c *client) statusError(ref Ref, response *http.Response) error {
	status := response.StatusCode
	reason := fmt.Sprintf("%s answered %d %s", response.Request.URL.Host, status, http.StatusText(status))
	if message := response.Header.Get("X-Error-Message"); message != "" {
		reason += fmt.Sprintf(" (%.200q)", message)
	}
	access := "set HF_TOKEN to a token that can read it"
	if c.token != "" {
		access = "the token in use is invalid or cannot read it"
	}
	code := response.Header.Get("X-Error-Code")
	switch {
	case status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		return &transient{&refusal{status, code, reason}, requestedWait(response.Header)}
	case code == missingFile:
		return noSuchFile(ref)
	case code == missingRevision:
		reason = fmt.Sprintf("repository %s has no revision %q", ref.Repo, ref.Revision)
	case code == "GatedRepo":
		reason = fmt.Sprintf("repository %s is gated: ask for access at %s/%s; %s", ref.Repo, c.endpoint.Redacted(), ref.Repo, access)
	case code == "RepoNotFound" || status == http.StatusUnauthorized:
		// The Hub does not tell a stranger which of the two it is.
		reason = fmt.Sprintf("repository %s does not exist, or it is private: %s", ref.Repo, access)
	case status == http.StatusForbidden:
		reason += fmt.Sprintf(" for repository %s: check its name; if it is private or gated, %s", ref.Repo, access)
	case status == http.StatusNotFound:
		reason += ": check the repository, the revision and the path"
	}
	return &refusal{status, code, reason}
}
