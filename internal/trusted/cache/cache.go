// Package cache keeps what is slow to build, such as the compiled theories, the GPU sysroot and
// verdicts, in a folder that concurrent runs share safely. Whatever is damaged is built again.
package cache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	// LockPoll is how often a lock is tried, and LockSuffix names that of an entry.
	LockPoll      = 50 * time.Millisecond
	LockSuffix    = ".lock"
	partialSuffix = ".partial"
)

// Dir returns the absolute path of the cache: $CUQ_CACHE, or else "cuq" in the
// user's cache folder. It may not exist yet.
func Dir() (string, error) {
	if dir := os.Getenv("CUQ_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	base, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no cache folder: %w; set CUQ_CACHE to a writable folder", err)
	}
	return filepath.Join(base, "cuq"), nil
}

// Key returns a short digest of everything that an entry depends on.
func Key(parts ...string) string {
	var text []byte
	for _, part := range parts {
		text = fmt.Appendf(text, "%d:%s", len(part), part)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:10])
}

// Entry returns the folder root/name, and has build fill it if it is missing or damaged.
// One process builds at a time, in a scratch folder that is renamed on success,
// so an entry is either complete or absent, and must not record its own path.
func Entry(ctx context.Context, root, name string, build func(dir string) error) (string, error) {
	dir := filepath.Join(root, name)
	if isIntact(dir) {
		return dir, nil
	}
	unlock, err := lock(ctx, dir)
	if err != nil {
		return "", err
	}
	defer unlock()
	if isIntact(dir) {
		return dir, nil
	}
	scratch := dir + partialSuffix
	if err := os.RemoveAll(scratch); err != nil {
		return "", err
	}
	if err := os.Mkdir(scratch, 0o755); err != nil {
		return "", err
	}
	if err := build(scratch); err != nil {
		_ = os.RemoveAll(scratch) // the next build removes it too
		return "", err
	}
	if err := seal(scratch); err != nil {
		return "", err
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	return dir, os.Rename(scratch, dir)
}

// Lock gives the caller sole use of a folder that it changes in place. The folder is either as the
// last holder left it on unlocking, or absent.
func Lock(ctx context.Context, dir string) (unlock func(), err error) {
	release, err := lock(ctx, dir)
	if err != nil {
		return nil, err
	}
	stale := dir
	if isIntact(dir) {
		stale = filepath.Join(dir, sealFile)
	}
	if err := os.RemoveAll(stale); err != nil {
		release()
		return nil, err
	}
	return func() {
		_ = seal(dir) // without a seal, the next holder starts afresh
		release()
	}, nil
}

// lock waits until no other process or goroutine holds the lock for path.
func lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, fmt.Errorf("cannot write the cache: %w; set CUQ_CACHE to a writable folder", err)
	}
	file := flock.New(path + LockSuffix)
	if _, err := file.TryLockContext(ctx, LockPoll); err != nil {
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return func() { _ = file.Unlock() }, nil
}
