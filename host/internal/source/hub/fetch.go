package hub

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
)

// Reporter hears how downloads go. Either field may be nil.
type Reporter struct {
	// Progress hears how many of a file's bytes are on disk, on the caller's goroutine.
	// total is -1 until the size is known, and done falls back if a download starts again.
	Progress func(name string, done, total int64)
	// Logger hears of the waits that a server asks for.
	Logger *slog.Logger
}

// Fetch returns the path of a file in the cache, and downloads it if need be.
// pinned has the commit as its revision, so that its siblings match the file.
//
// A cached file of a given commit takes no request. Otherwise the Hub is asked
// what the revision is now, and the cache answers if the Hub cannot. What does
// not exist matches [io/fs.ErrNotExist], and what is refused [io/fs.ErrPermission].
func Fetch(ctx context.Context, ref Ref, reporter Reporter) (path string, pinned Ref, err error) {
	c, err := fromEnvironment(reporter)
	if err == nil {
		pinned, err = c.fetch(ctx, ref)
	}
	if err != nil {
		return "", Ref{}, fmt.Errorf("%s: %w", ref, err)
	}
	return c.cache.snapshot(pinned), pinned, nil
}

func (c *client) fetch(ctx context.Context, ref Ref) (Ref, error) {
	if err := ref.check(); err != nil {
		return Ref{}, err
	}
	known, cached := c.cache.find(ref)
	settled := ref.isPinned() || c.offline != ""
	switch {
	case ref.Path == "":
		return Ref{}, errors.New("expected the path of a file after the repository")
	case settled && cached:
		return known, nil
	case settled && c.cache.lacks(known):
		return Ref{}, noSuchFile(ref)
	case c.offline != "":
		return Ref{}, c.notCached()
	}

	file, err := c.describe(ctx, ref)
	if err != nil && cached && ctx.Err() == nil {
		// As in huggingface_hub, only the Hub's word that the file or the revision is
		// gone outweighs the cache. Any proxy can answer a plain 404.
		if code, _ := notFound(err); code != missingFile && code != missingRevision {
			return known, nil
		}
		if file.pinned.isPinned() {
			_ = c.cache.remember(ref, file.pinned.Revision) // so that the file is gone offline too
		}
	}
	err = c.retry(ctx, err, func() (advanced bool, err error) {
		file, err = c.describe(ctx, ref)
		return false, err
	})
	if err != nil {
		return Ref{}, err
	}
	return file.pinned, c.store(ctx, ref, file)
}

// store brings the cache up to date. The revision moves last, so that a failed
// download leaves the older file usable offline.
func (c *client) store(ctx context.Context, ref Ref, file remoteFile) error {
	snapshot := c.cache.snapshot(file.pinned)
	if file.isAt(snapshot) {
		_ = c.cache.remember(ref, file.pinned.Revision) // A read-only cache still serves what it has.
		return nil
	}
	lock, err := c.cache.lock(ctx, ref, file.blobName())
	if err != nil {
		return err
	}
	defer lock.Close()
	if !file.isAt(snapshot) {
		blob := c.cache.path(ref, "blobs", file.blobName())
		if !file.isAt(blob) {
			if err := c.download(ctx, file, blob); err != nil {
				return err
			}
		}
		if err := c.cache.link(file.pinned, blob); err != nil {
			return err
		}
	}
	return c.cache.remember(ref, file.pinned.Revision)
}
