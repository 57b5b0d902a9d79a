// Package cache keeps what is slow to build, such as the compiled theories and
// the GPU sysroot, in a folder that concurrent runs share safely.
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

const lockPoll = 50 * time.Millisecond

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

// Entry returns the folder root/name, and has build fill it if it is missing.
// One process builds at a time, in a scratch folder that is renamed on success,
// so an entry is either complete or absent, and must not record its own path.
func Entry(ctx context.Context, root, name string, build func(dir string) error) (string, error) {
	dir := filepath.Join(root, name)
	if exists(dir) {
		return dir, nil
	}
	unlock, err := Lock(ctx, dir)
	if err != nil {
		return "", err
	}
	defer unlock()
	if exists(dir) {
		return dir, nil
	}
	scratch := dir + ".partial"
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
	return dir, os.Rename(scratch, dir)
}

// Lock waits until no other process or goroutine holds the lock for path.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, fmt.Errorf("cannot write the cache: %w; set CUQ_CACHE to a writable folder", err)
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
