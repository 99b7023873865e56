package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// digestForm is an MD5, a SHA-1 or a SHA-256.
var digestForm = regexp.MustCompile(`^(?:[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64})$`)

// remoteFile is what the Hub says about a file.
type remoteFile struct {
	pinned Ref
	// etag is a checksum on the Hub, and any text on a mirror.
	etag string
	// size is -1 if the server does not say.
	size int64
}

// blobName is the file's name in the cache's blobs. Two files can share an ETag that is
// no digest, such as one made of a size and a time, so that one cannot be the name.
func (f remoteFile) blobName() string {
	if digestForm.MatchString(f.etag) {
		return f.etag
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(f.pinned.String()+"\x00"+f.etag)))
}

// isAt reports whether a path leads to a file of the right size.
func (f remoteFile) isAt(path string) bool {
	size := sizeOf(path)
	return size >= 0 && (size == f.size || f.size < 0)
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

	file := remoteFile{pinned: ref.at(header(response, "X-Repo-Commit")), size: -1}
	switch {
	case response.Header.Get("X-Error-Code") == missingFile && file.pinned.isPinned():
		_ = c.cache.write(ref, c.cache.absence(file.pinned), "") // It only saves later requests.
		return file, noSuchFile(ref)
	case response.StatusCode >= http.StatusBadRequest:
		return remoteFile{}, c.statusError(ref, response)
	case !file.pinned.isPinned():
		return remoteFile{}, c.unlikeHub("a commit in X-Repo-Commit", file.pinned.Revision)
	case ref.isPinned() && file.pinned != ref:
		return remoteFile{}, c.unlikeHub("the commit that was asked for", file.pinned.Revision)
	}
	etag := cmp.Or(response.Header.Get("X-Linked-Etag"), response.Header.Get("ETag"))
	file.etag = strings.Trim(strings.TrimPrefix(etag, "W/"), `"`)
	if size, err := strconv.ParseInt(header(response, "X-Linked-Size"), 10, 64); err == nil {
		file.size = size
	} else if response.StatusCode == http.StatusOK { // A redirect's length is not the file's.
		file.size = response.ContentLength
	}
	return file, nil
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
	if err != nil || !commitForm.MatchString(info.SHA) || ref.isPinned() && info.SHA != ref.Revision {
		return "", c.unlikeHub("the commit of "+ref.Revision, info.SHA)
	}
	return info.SHA, nil
}

func (c *client) withDescribeTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, c.describeTimeout, fmt.Errorf("timed out after %v (HF_HUB_ETAG_TIMEOUT)", c.describeTimeout))
}
