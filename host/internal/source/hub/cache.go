package hub

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// cache is the root of a Hugging Face cache. Each repository has a folder in it:
//
//	blobs/ETAG              content
//	refs/REVISION           the commit that a branch or a tag last named
//	snapshots/COMMIT/PATH   a link to a blob
//	.no_exist/COMMIT/PATH   an empty file, if the Hub said that the commit lacks PATH
//	trees/COMMIT.json       every file of the commit, if Python downloaded it whole
//	.unserved/COMMIT/PATH   Tenon's own: the address of a mirror that answered 404
type cache string

func repoFolder(ref Ref) string { return "models--" + strings.ReplaceAll(ref.Repo, "/", "--") }

func (c cache) path(ref Ref, elements ...string) string {
	return filepath.Join(string(c), repoFolder(ref), filepath.Join(elements...))
}

func (c cache) snapshot(pinned Ref) string {
	return c.path(pinned, "snapshots", pinned.Revision, pinned.Path)
}

func (c cache) absence(pinned Ref) string {
	return c.path(pinned, ".no_exist", pinned.Revision, pinned.Path)
}

func (c cache) unserved(pinned Ref) string {
	return c.path(pinned, ".unserved", pinned.Revision, pinned.Path)
}

// find pins ref to the commit that it last named, and reports whether the file is there.
func (c cache) find(ref Ref) (pinned Ref, ok bool) {
	if !ref.isPinned() {
		commit, _ := os.ReadFile(c.path(ref, "refs", ref.Revision))
		ref = ref.at(strings.TrimSpace(string(commit)))
	}
	return ref, ref.isPinned() && sizeOf(c.snapshot(ref)) >= 0
}

// lacks reports whether a commit is known not to have a file.
func (c cache) lacks(pinned Ref) bool {
	if !pinned.isPinned() {
		return false
	}
	if sizeOf(c.absence(pinned)) >= 0 {
		return true
	}
	var tree struct {
		Version int                 `json:"format_version"`
		Files   map[string]struct{} `json:"files"`
	}
	listing, err := os.ReadFile(c.path(pinned, "trees", pinned.Revision+".json"))
	if err != nil || json.Unmarshal(listing, &tree) != nil || tree.Version != 1 {
		return false
	}
	_, listed := tree.Files[pinned.Path]
	return !listed
}

// anyFile returns the path in the repository of a cached file of a commit, or "".
func (c cache) anyFile(pinned Ref) (found string) {
	if !pinned.isPinned() {
		return ""
	}
	_ = fs.WalkDir(os.DirFS(c.path(pinned, "snapshots", pinned.Revision)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		found = name
		return fs.SkipAll
	})
	return found
}

// remember records the commit that ref's revision names.
func (c cache) remember(ref Ref, commit string) error {
	if known, _ := c.find(ref); known.Revision == commit {
		return nil
	}
	return c.write(ref, c.path(ref, "refs", ref.Revision), commit)
}

func (c cache) write(ref Ref, path, content string) error {
	return c.place(ref, path, func(temporary string) error { return os.WriteFile(temporary, []byte(content), 0o666) })
}

// link makes a blob appear in a snapshot. Without symbolic links, as on Windows
// by default, the blob itself moves there.
func (c cache) link(pinned Ref, blob string) error {
	snapshot := c.snapshot(pinned)
	target, err := filepath.Rel(filepath.Dir(snapshot), blob)
	if err != nil {
		return err
	}
	return c.place(pinned, snapshot, func(temporary string) error {
		if os.Symlink(target, temporary) == nil {
			return nil
		}
		return os.Rename(blob, temporary)
	})
}

// place creates or replaces a file in one step, so that no reader sees half of it.
func (c cache) place(ref Ref, path string, create func(temporary string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	temporary := c.path(ref, ".tmp-"+rand.Text())
	defer os.Remove(temporary)
	if err := create(temporary); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

// lock waits until no other process, Python included, is fetching a blob.
func (c cache) lock(ctx context.Context, ref Ref, blob string) (*flock.Flock, error) {
	folder := filepath.Join(string(c), ".locks", repoFolder(ref))
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, fmt.Errorf("cannot write to the cache, which HF_HUB_CACHE can move: %w", err)
	}
	lock := flock.New(filepath.Join(folder, blob+".lock"), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for %s: %w", lock.Path(), err)
	}
	return lock, nil
}

// sizeOf returns the size of the regular file that path leads to, or -1.
func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return -1
	}
	return info.Size()
}
