package hub

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const maxRedirects = 10

// remoteFile is what the Hub says about a file.
type remoteFile struct {
	pinned Ref
	// etag is the content's checksum; see [checksum].
	etag string
	size int64
}

// RoundTrip adds the token hop by hop, and only for the endpoint itself. Set on
// the first request, it would follow redirects to subdomains and other ports.
func (c *client) RoundTrip(r *http.Request) (*http.Response, error) {
	if c.token != "" && c.isEndpoint(r.URL) {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+c.token)
	}
	return http.DefaultTransport.RoundTrip(r)
}

func (c *client) isEndpoint(u *url.URL) bool {
	return u.Scheme == c.endpoint.Scheme && strings.EqualFold(u.Host, c.endpoint.Host)
}

// request asks for a file from the given offset on. A HEAD stops at a redirect
// that leaves the endpoint, since the redirect itself describes the file.
func (c *client) request(ctx context.Context, method string, ref Ref, from int64) (*http.Response, error) {
	path := (&url.URL{Path: "/" + ref.Path}).EscapedPath()
	address := fmt.Sprintf("%s/%s/resolve/%s%s", c.endpoint, ref.Repo, url.PathEscape(ref.Revision), path)
	return c.send(ctx, method, address, from)
}

func (c *client) send(ctx context.Context, method, address string, from int64) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	r.Header.Set("User-Agent", "tenon")
	r.Header.Set("Accept-Encoding", "identity")
	if from > 0 {
		r.Header.Set("Range", fmt.Sprintf("bytes=%d-", from))
	}
	sender := http.Client{Transport: c, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects || method == http.MethodHead && !c.isEndpoint(next.URL) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := sender.Do(r)
	if err == nil {
		return response, nil
	}
	err = fmt.Errorf("no answer from %s: %w", c.endpoint.Host, withoutURL(err))
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, err
	}
	return nil, &transient{error: err}
}

// withoutURL drops the URL from an error, because it may hold a signature or a password.
func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

func (c *client) withDescribeTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, c.describeTimeout, fmt.Errorf("timed out after %v (HF_HUB_ETAG_TIMEOUT)", c.describeTimeout))
}

// commitOf asks the Hub's API which commit a revision names.
func (c *client) commitOf(ctx context.Context, ref Ref) (string, error) {
	ctx, cancel := c.withDescribeTimeout(ctx)
	defer cancel()
	response, err := c.send(ctx, http.MethodGet, fmt.Sprintf("%s/api/models/%s/revision/%s", c.endpoint, ref.Repo, url.PathEscape(ref.Revision)), 0)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", c.statusError(ref, response)
	}
	var info struct{ SHA string }
	err = json.NewDecoder(io.LimitReader(response.Body, 16<<20)).Decode(&info)
	if err != nil || !commitForm.MatchString(info.SHA) {
		return "", fmt.Errorf("%s does not say which commit %q is", c.endpoint.Host, ref.Revision)
	}
	return info.SHA, nil
}

// describe asks about a file. If the Hub says that a commit lacks it, the result has that commit beside the error.
func (c *client) describe(ctx context.Context, ref Ref) (remoteFile, error) {
	ctx, cancel := c.withDescribeTimeout(ctx)
	defer cancel()
	response, err := c.request(ctx, http.MethodHead, ref, 0)
	if err != nil {
		return remoteFile{}, err
	}
	defer response.Body.Close()

	file := remoteFile{pinned: ref.at(header(response, "X-Repo-Commit"))}
	if response.StatusCode >= http.StatusBadRequest {
		if response.Header.Get("X-Error-Code") == missingFile && file.pinned.isPinned() {
			c.cache.noteAbsence(file.pinned)
			return file, noSuchFile(ref)
		}
		return remoteFile{}, c.statusError(ref, response)
	}
	etag := cmp.Or(header(response, "X-Linked-Etag"), response.Header.Get("ETag"))
	file.etag = strings.Trim(strings.TrimPrefix(etag, "W/"), `"`)
	size := header(response, "X-Linked-Size")
	if size == "" && response.StatusCode == http.StatusOK {
		size = response.Header.Get("Content-Length")
	}
	file.size, err = strconv.ParseInt(size, 10, 64)

	unlike := func(expected, got string) (remoteFile, error) {
		return remoteFile{}, fmt.Errorf("%s does not answer like the Hugging Face Hub: expected %s, got %q", c.endpoint.Host, expected, got)
	}
	switch {
	case !file.pinned.isPinned():
		return unlike("a commit in X-Repo-Commit", file.pinned.Revision)
	case ref.isPinned() && file.pinned != ref:
		return unlike("the commit that was asked for", file.pinned.Revision)
	case !etagForm.MatchString(file.etag):
		return unlike("a checksum in ETag", etag)
	case err != nil || file.size < 0:
		return unlike("the file's size", size)
	}
	return file, nil
}

// header finds a header in a response or in the redirects that led to it.
func header(response *http.Response, name string) string {
	for ; response != nil; response = response.Request.Response {
		if value := response.Header.Get(name); value != "" {
			return value
		}
	}
	return ""
}
