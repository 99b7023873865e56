package hub

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"
	"time"
)

// mirrorAbsenceTTL is how long a mirror's 404 is believed. Unlike the Hub's, it does not
// show that the commit lacks the file: the mirror may only not have it yet.
const mirrorAbsenceTTL = 24 * time.Hour

// FS serves the files of a repository, or of the folder ref.Path in it, all from one
// commit. Open downloads a file if need be, and returns an [os.File] in the cache.
// Folders cannot be listed.
//
// Only a file that the commit lacks matches [fs.ErrNotExist], so that a caller can
// skip an optional file without mistaking a wrong name or a failure for one. Cached
// files take one request in all, to resolve the revision, and none if it is a commit.
//
// likely names small files that the caller will probably open. The first Open asks for
// them all at once, in place of a round trip or two for each.
//
// It is safe for concurrent use if the reporter is.
func FS(ctx context.Context, ref Ref, reporter Reporter, likely ...string) fs.FS {
	return &folder{ctx: ctx, ref: ref, likely: likely, client: sync.OnceValues(func() (*client, error) { return fromEnvironment(reporter) })}
}

type folder struct {
	ctx    context.Context
	ref    Ref
	likely []string
	client func() (*client, error)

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
	return c.fetchAt(f.ctx, ref, pinned)
}

// prefetch fetches the likely files side by side. Open reports a failure, if the file is wanted.
func (f *folder) prefetch(c client) {
	c.Progress, c.attempts = nil, 1
	var group sync.WaitGroup
	for _, name := range f.likely {
		ref := f.ref
		ref.Path = path.Join(ref.Path, name)
		group.Go(func() { _, _ = c.fetchAt(f.ctx, ref, ref.at(f.commit)) })
	}
	group.Wait()
}

// fetchAt fetches ref's file from the commit that pinned names, and remembers if it is absent.
func (c *client) fetchAt(ctx context.Context, ref, pinned Ref) (string, error) {
	if _, cached := c.cache.find(pinned); !cached && c.isUnserved(pinned) {
		return "", noSuchFile(ref)
	}
	_, err := c.fetch(ctx, pinned)
	switch code, missing := notFound(err); {
	case missing && (code == missingFile || code == ""): // The commit exists, so a plain 404 is about the file.
		if !c.cache.lacks(pinned) {
			_ = c.cache.write(ref, c.cache.unserved(pinned), c.endpoint.Redacted()) // It only saves later requests.
		}
		return "", noSuchFile(ref)
	case err != nil:
		return "", err
	}
	_ = c.cache.remember(ref, pinned.Revision) // A read-only cache still serves what it has.
	return c.cache.snapshot(pinned), nil
}

// isUnserved reports whether a mirror answered 404 for a file, and it is too soon or
// impossible to ask again.
func (c *client) isUnserved(pinned Ref) bool {
	note := c.cache.unserved(pinned)
	info, err := os.Stat(note)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	mirror, _ := os.ReadFile(note)
	return c.offline != "" || c.unreachable || string(mirror) == c.endpoint.Redacted() && time.Since(info.ModTime()) < mirrorAbsenceTTL
}

// pin gives ref the commit that the first file was taken from.
func (f *folder) pin(c *client, ref Ref) (pinned Ref, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.commit == "" {
		if f.commit, err = c.resolve(f.ctx, ref); err == nil && !c.unreachable {
			f.prefetch(*c)
		}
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
	cached := c.cache.anyFile(known)
	switch {
	case cached != "" && (ref.isPinned() || c.offline != ""):
		return known.Revision, nil
	case c.offline != "":
		return "", c.notCached()
	case cached != "":
		ref.Path = cached // It is likely still there, so one request will do.
	}
	commit, err = c.askCommit(ctx, ref)
	if code, _ := notFound(err); err != nil && cached != "" && code != missingRevision && ctx.Err() == nil {
		c.unreachable = true
		return known.Revision, nil
	}
	err = c.retry(ctx, err, func() (advanced bool, err error) {
		commit, err = c.askCommit(ctx, ref)
		return false, err
	})
	return commit, err
}

// askCommit reads the commit from the answer about ref's file. A mirror's 404 names none,
// so then it tries the file that nearly every repository has, and last the API, which
// many mirrors lack.
func (c *client) askCommit(ctx context.Context, ref Ref) (string, error) {
	for _, ref.Path = range slices.Compact([]string{ref.Path, "config.json"}) {
		file, err := c.describe(ctx, ref)
		if file.pinned.isPinned() {
			return file.pinned.Revision, nil
		}
		if code, missing := notFound(err); !missing || code != "" && code != missingFile {
			return "", err
		}
	}
	return c.commitOf(ctx, ref)
}
