package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
)

// Progress hears how many of a file's bytes are on disk. It is called only during
// a download, on the caller's goroutine; done falls back if one has to start again.
type Progress func(name string, done, total int64)

// Fetch returns the path of a file in the cache, and downloads it if need be.
// pinned has the commit as its revision, so that its siblings match the file.
//
// A cached file of a given commit takes no request. Otherwise the Hub is asked
// what the revision is now, and the cache answers if the Hub cannot. What does
// not exist matches [io/fs.ErrNotExist], and what is refused [io/fs.ErrPermission].
// progress may be nil.
func Fetch(ctx context.Context, ref Ref, progress Progress) (path string, pinned Ref, err error) {
	c, err := fromEnvironment()
	if err == nil {
		pinned, err = c.fetch(ctx, ref, progress)
	}
	if err != nil {
		return "", Ref{}, fmt.Errorf("%s: %w", ref, err)
	}
	return c.cache.snapshot(pinned), pinned, nil
}

func (c *client) fetch(ctx context.Context, ref Ref, progress Progress) (Ref, error) {
	if err := ref.check(); err != nil {
		return Ref{}, err
	}
	known, cached := c.cache.find(ref)
	switch {
	case ref.Path == "":
		return Ref{}, errors.New("expected the path of a file after the repository")
	case cached && (ref.isPinned() || c.offline != ""):
		return known, nil
	case (ref.isPinned() || c.offline != "") && c.cache.lacks(known):
		return Ref{}, noSuchFile(ref)
	case c.offline != "":
		return Ref{}, c.notCached()
	}

	file, err := c.describe(ctx, ref)
	refused, _ := errors.AsType[*refusal](err)
	switch {
	case err == nil:
	case refused != nil && refused.status == http.StatusNotFound:
		return Ref{}, err
	case cached && ctx.Err() == nil:
		return known, nil
	default:
		err = c.retry(ctx, err, func() (advanced bool, err error) {
			file, err = c.describe(ctx, ref)
			return false, err
		})
	}
	if err != nil {
		return Ref{}, err
	}
	return file.pinned, c.store(ctx, ref, file, progress)
}

// store brings the cache up to date. The revision moves last, so that a failed
// download leaves the older file usable offline.
func (c *client) store(ctx context.Context, ref Ref, file remoteFile, progress Progress) error {
	if sizeOf(c.cache.snapshot(file.pinned)) == file.size {
		_ = c.cache.remember(ref, file.pinned.Revision) // A read-only cache still serves what it has.
		return nil
	}
	lock, err := c.cache.lock(ctx, ref, file.etag)
	if err != nil {
		return err
	}
	defer lock.Close()
	if sizeOf(c.cache.snapshot(file.pinned)) != file.size {
		blob := c.cache.path(ref, "blobs", file.etag)
		if sizeOf(blob) != file.size {
			if err := c.download(ctx, file, blob, progress); err != nil {
				return err
			}
		}
		if err := c.cache.link(file.pinned, blob); err != nil {
			return err
		}
	}
	return c.cache.remember(ref, file.pinned.Revision)
}
