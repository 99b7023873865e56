package hub

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// transfer is a download into a partial file, which outlives a failure so that
// a later one can resume.
type transfer struct {
	*client
	file     remoteFile
	progress Progress
	partial  *os.File
	// done is the length of the partial file, and furthest the most it has been.
	done, furthest int64
}

// download creates a blob, whole and verified or not at all. The caller holds its lock.
func (c *client) download(ctx context.Context, file remoteFile, blob string, progress Progress) error {
	if err := os.MkdirAll(filepath.Dir(blob), 0o777); err != nil {
		return err
	}
	partial, err := os.OpenFile(blob+".incomplete", os.O_CREATE|os.O_RDWR, 0o666)
	if err != nil {
		return err
	}
	t := &transfer{client: c, file: file, progress: progress, partial: partial}
	if t.done, err = partial.Seek(0, io.SeekEnd); err == nil {
		_, err = t.attempt(ctx)
		err = c.retry(ctx, err, func() (bool, error) { return t.attempt(ctx) })
	}
	if err == nil {
		err = partial.Sync()
	}
	if err := errors.Join(err, partial.Close()); err != nil {
		if t.done == 0 {
			os.Remove(partial.Name())
		}
		return err
	}
	return os.Rename(partial.Name(), blob)
}

func (t *transfer) attempt(ctx context.Context) (advanced bool, err error) {
	resumed := t.done > 0
	if t.done < t.file.size {
		err = t.receive(ctx)
	}
	advanced, t.furthest = t.done > t.furthest, max(t.done, t.furthest)
	if err != nil {
		return advanced, err
	}
	got, err := checksum(io.NewSectionReader(t.partial, 0, t.done), len(t.file.etag))
	if err != nil || got == t.file.etag {
		return advanced, err
	}
	err = fmt.Errorf("the download is corrupt: expected checksum %s, got %s", t.file.etag, got)
	if resumed { // The fault may lie in the part that was already there.
		err = &transient{error: err}
	}
	return advanced, errors.Join(err, t.restart())
}

func (t *transfer) restart() error {
	t.done = 0
	return t.partial.Truncate(0)
}

// receive appends the rest of the file. It asks the endpoint each time, because
// the addresses that it redirects to expire.
func (t *transfer) receive(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(t.stallTimeout, func() {
		cancel(fmt.Errorf("nothing came for %v (HF_HUB_DOWNLOAD_TIMEOUT)", t.stallTimeout))
	})
	defer watchdog.Stop()

	response, err := t.request(ctx, http.MethodGet, t.file.pinned, t.done)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := t.accept(response); err != nil {
		return err
	}
	buffer := make([]byte, 256<<10)
	for t.report(); t.done < t.file.size; t.report() {
		watchdog.Reset(t.stallTimeout)
		n, readErr := response.Body.Read(buffer[:min(int64(len(buffer)), t.file.size-t.done)])
		watchdog.Stop() // A slow disk or progress bar is no stall.
		if _, err := t.partial.WriteAt(buffer[:n], t.done); err != nil {
			return err
		}
		if t.done += int64(n); readErr != nil && t.done < t.file.size {
			return &transient{error: fmt.Errorf("the download stopped at %d of %d bytes: %w", t.done, t.file.size, readErr)}
		}
	}
	return nil
}

// accept makes the partial file end where the response begins.
func (t *transfer) accept(response *http.Response) error {
	switch response.StatusCode {
	case http.StatusOK:
		return t.restart()
	case http.StatusPartialContent:
		if strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", t.done)) {
			return nil
		}
	case http.StatusRequestedRangeNotSatisfiable:
	default:
		return t.statusError(t.file.pinned, response)
	}
	err := &transient{error: fmt.Errorf("the server cannot resume at byte %d", t.done)}
	return errors.Join(err, t.restart())
}

func (t *transfer) report() {
	if t.progress != nil {
		t.progress(t.file.pinned.Path, t.done, t.file.size)
	}
}

// checksum computes an etag of the given length: the SHA-256 of a file in large
// file storage, or else the id that git gives the blob.
func checksum(content *io.SectionReader, length int) (string, error) {
	hash := sha256.New()
	if length == hex.EncodedLen(sha1.Size) {
		hash = sha1.New()
		fmt.Fprintf(hash, "blob %d\x00", content.Size())
	}
	_, err := io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), err
}
