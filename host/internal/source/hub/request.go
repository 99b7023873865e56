package hub

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

const maxRedirects = 20

// RoundTrip adds the token hop by hop. Set on the first request, it would follow
// redirects to subdomains and other ports.
func (c *client) RoundTrip(r *http.Request) (*http.Response, error) {
	if c.sendsTokenTo(r.URL) {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+c.token)
	}
	return http.DefaultTransport.RoundTrip(r)
}

// sendsTokenTo allows the endpoint. It allows the Hub too, where a mirror may redirect,
// if the token is one of the Hub's and not the mirror's own.
func (c *client) sendsTokenTo(u *url.URL) bool {
	isHub := u.Scheme == "https" && (u.Host == "huggingface.co" || u.Host == "hf.co")
	return c.token != "" && sameOrigin(u, c.endpoint) || isHub && strings.HasPrefix(c.token, "hf_")
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// describesFile reports whether a redirect is the answer to a HEAD. Its target is then
// storage, which knows no commit and may be signed for GET alone.
func describesFile(redirect *http.Response, target *url.URL) bool {
	return redirect.Header.Get("X-Linked-Etag") != "" ||
		header(redirect, "X-Repo-Commit") != "" && !sameOrigin(target, redirect.Request.URL)
}

// request asks for a file from the given offset on.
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
		if len(via) > maxRedirects || method == http.MethodHead && describesFile(next.Response, next.URL) {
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

// header finds a header in a response or in the redirects that led to it.
func header(response *http.Response, name string) string {
	for ; response != nil; response = response.Request.Response {
		if value := response.Header.Get(name); value != "" {
			return value
		}
	}
	return ""
}
