package hub

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"sync"
)

// FS serves the files of a repository, or of the folder ref.Path in it, all from one
// commit. Open downloads a file if need be, and returns an [os.File] in the cache.
// Folders cannot be listed.
//
// Only a file that the commit lacks matches [fs.ErrNotExist], so that a caller can
// skip an optional file without mistaking a wrong name or a failure for one. Cached
// files take one request in all, to resolve the revision, and none if it is a commit.
//
// It is safe for concurrent use if progress is. progress may be nil.
func FS(ctx context.Context, ref Ref, progress Progress) fs.FS {
	return &folder{ctx: ctx, ref: ref, progress: progress, client: sync.OnceValues(fromEnvironment)}
}

type folder struct {
	ctx      context.Context
	ref      Ref
	progress Progress
	client   func() (*client, error)

	mu     sync.Mutex
	commit string // empty until the revision is resolved
}

func (f *folder) Open(name string) (fs.File, error) {
	if !isLocal(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	ref := f.ref
	ref.Path = path.Join(ref.Path, name)
	cached, err := f.fetch(ref)
	if err != nil {
		if code, ok := notFound(err); ok && code != missingFile {
			err = errors.New(err.Error()) // What is missing is more than this file.
		}
		return nil, &fs.PathError{Op: "open", Path: ref.String(), Err: err}
	}
	file, err := os.Open(cached)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// fetch returns the path of a file in the cache.
func (f *folder) fetch(ref Ref) (string, error) {
	c, err := f.client()
	if err != nil {
		return "", err
	}
	pinned, err := f.pin(c, ref)
	if err != nil {
		return "", err
	}
	_, err = c.fetch(f.ctx, pinned, f.progress)
	if code, ok := notFound(err); ok && (code == missingFile || code == "") {
		// The commit exists, so a mirror's bare 404 is about the file.
		c.cache.noteAbsence(pinned)
		return "", noSuchFile(ref)
	}
	if err != nil {
		return "", err
	}
	_ = c.cache.remember(ref, pinned.Revision) // A read-only cache still serves what it has.
	return c.cache.snapshot(pinned), nil
}

// pin gives ref the commit that the first file was taken from.
func (f *folder) pin(c *client, ref Ref) (pinned Ref, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.commit == "" {
		f.commit, err = c.resolve(f.ctx, ref)
	}
	return ref.at(f.commit), err
}

// resolve returns the commit that ref's revision names, whether or not it has ref's
// file. The cache answers if the Hub cannot.
func (c *client) resolve(ctx context.Context, ref Ref) (commit string, err error) {
	if err := ref.check(); err != nil {
		return "", err
	}
	known, _ := c.cache.find(ref)
	cached := c.cache.hasCommit(known)
	switch {
	case cached && (ref.isPinned() || c.offline != ""):
		return known.Revision, nil
	case c.offline != "":
		return "", c.notCached()
	}
	attempt := func() (advanced bool, err error) {
		file, err := c.describe(ctx, ref)
		code, missing := notFound(err)
		switch {
		case file.pinned.isPinned():
			commit, err = file.pinned.Revision, nil
		case cached && code != missingRevision && ctx.Err() == nil:
			commit, err = known.Revision, nil
		case missing && (code == "" || code == missingFile): // A mirror's 404 names no commit.
			commit, err = c.commitOf(ctx, ref)
		}
		return false, err
	}
	_, err = attempt()
	err = c.retry(ctx, err, attempt)
	return commit, err
}
