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
	"time"
)

// maxGitFile is the size past which the Hub keeps a file out of git.
const maxGitFile = 10 << 20

// transfer is a download into a partial file, which outlives a failure so that
// a later one can resume.
type transfer struct {
	*client
	file    remoteFile
	partial *os.File
	// done is the length of the partial file, and furthest the most it has been.
	done, furthest int64
	// rejected is the checksum of the last download that did not match the ETag.
	rejected string
}

// download creates a blob, whole or not at all. The caller holds its lock.
func (c *client) download(ctx context.Context, file remoteFile, blob string) error {
	if err := os.MkdirAll(filepath.Dir(blob), 0o777); err != nil {
		return err
	}
	flags := os.O_CREATE | os.O_RDWR
	if len(file.etag) != hex.EncodedLen(sha256.Size) {
		flags |= os.O_TRUNC // Nothing would show if a crash had damaged the part that is there.
	}
	partial, err := os.OpenFile(blob+".incomplete", flags, 0o666)
	if err != nil {
		return err
	}
	t := &transfer{client: c, file: file, partial: partial}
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
	if t.done < t.file.size || t.file.size < 0 {
		err = t.receive(ctx)
	}
	advanced, t.furthest = t.done > t.furthest, max(t.done, t.furthest)
	if err == nil {
		err = t.verify(resumed)
	}
	return advanced, err
}

// verify compares a whole download with its ETag, where that is a checksum, and drops
// it if they differ. The Hub's ETags are the SHA-256 of a large file, and git's id of a
// small one. A mirror's 40 digits may be something else, so there two downloads that
// agree will do.
func (t *transfer) verify(resumed bool) error {
	hash, isGitID := sha256.New(), len(t.file.etag) == hex.EncodedLen(sha1.Size) && t.done <= maxGitFile
	if isGitID {
		hash = sha1.New()
		fmt.Fprintf(hash, "blob %d\x00", t.done)
	}
	if !digestForm.MatchString(t.file.etag) || len(t.file.etag) != hex.EncodedLen(hash.Size()) {
		return nil
	}
	if _, err := io.Copy(hash, io.NewSectionReader(t.partial, 0, t.done)); err != nil {
		return err
	}
	got := hex.EncodeToString(hash.Sum(nil))
	if got == t.file.etag || isGitID && got == t.rejected {
		return nil
	}
	t.rejected = got
	err := fmt.Errorf("the download is corrupt: expected checksum %s, got %s", t.file.etag, got)
	if isGitID || resumed { // If it was resumed, the fault may lie in the earlier part.
		err = &transient{error: err}
	}
	return errors.Join(err, t.restart())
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
	for t.report(); t.done != t.file.size; t.report() {
		watchdog.Reset(t.stallTimeout)
		n, readErr := response.Body.Read(buffer)
		watchdog.Stop() // A slow disk or progress bar is no stall.
		if _, err := t.partial.WriteAt(buffer[:n], t.done); err != nil {
			return err
		}
		t.done += int64(n)
		switch {
		case t.file.size < 0 && errors.Is(readErr, io.EOF):
			t.file.size = t.done
		case t.file.size >= 0 && t.done > t.file.size:
			return errors.Join(fmt.Errorf("the download is longer than the %d bytes announced", t.file.size), t.restart())
		case readErr != nil && t.done != t.file.size:
			return &transient{error: fmt.Errorf("the download stopped after %d bytes: %w", t.done, readErr)}
		}
	}
	return nil
}

// accept makes the partial file end where the response begins, and learns the file's size.
func (t *transfer) accept(response *http.Response) error {
	var from int64
	size := response.ContentLength
	switch response.StatusCode {
	case http.StatusOK:
		if err := t.restart(); err != nil {
			return err
		}
	case http.StatusPartialContent, http.StatusRequestedRangeNotSatisfiable:
		_, err := fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", &from, new(int64), &size)
		if err != nil || from != t.done {
			return errors.Join(&transient{error: fmt.Errorf("the server cannot resume at byte %d", t.done)}, t.restart())
		}
	default:
		return t.statusError(t.file.pinned, response)
	}
	switch encoding := response.Header.Get("Content-Encoding"); {
	case encoding != "" && encoding != "identity":
		return t.unlikeHub("no Content-Encoding", encoding)
	case t.file.size < 0:
		t.file.size = size
	case size >= 0 && size != t.file.size:
		return fmt.Errorf("the download has %d bytes, not the %d announced", size, t.file.size)
	}
	return nil
}

func (t *transfer) report() {
	if t.Progress != nil {
		t.Progress(t.file.pinned.Path, t.done, t.file.size)
	}
}
