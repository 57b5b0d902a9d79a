// Package upkeep keeps the cache within its size limit, and empties it. What it removes is built again.
package upkeep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/cuq-verifier/cuq/internal/trusted/cache"
)

// DefaultLimit is the cache's size limit in bytes, unless CUQ_CACHE_LIMIT sets another.
const DefaultLimit = 2 << 30

// inUse is the lock that runs share, and that whoever removes entries holds alone.
const inUse = "in-use.lock"

var (
	// shelves are the folders that hold entries.
	shelves = []string{".", cache.Verdicts, "cargo", "theories", "theories/files"}
	// entryName keeps cuq from removing anything else, should CUQ_CACHE name a folder of the user's.
	entryName = regexp.MustCompile(`^(sysroot-(alloc-)?)?[0-9a-f]{20}(\.partial)?$|^\.[0-9a-f]{20}\d+$`)
	sizeText  = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([KMGT])I?)?B?$`)
)

// Limit returns the size limit in bytes.
func Limit() (int64, error) {
	text := os.Getenv("CUQ_CACHE_LIMIT")
	if text == "" {
		return DefaultLimit, nil
	}
	parts := sizeText.FindStringSubmatch(strings.ToUpper(text))
	if parts == nil {
		return 0, fmt.Errorf("CUQ_CACHE_LIMIT %q is no size such as 500M or 4G", text)
	}
	size, err := strconv.ParseFloat(parts[1], 64)
	if parts[2] != "" {
		size = math.Ldexp(size, 10*(1+strings.Index("KMGT", parts[2])))
	}
	return int64(min(size, 1<<62)), err
}

// Use keeps every entry of the cache in place until release is called. That then removes the least
// recently used entries while the cache is over its [Limit], unless another run is using it. It
// keeps what this run used, since the next run would only build that again.
func Use(ctx context.Context) (release func(), err error) {
	limit, err := Limit()
	if err != nil {
		return nil, err
	}
	root, err := cache.Dir()
	if err != nil {
		return nil, err
	}
	_ = os.MkdirAll(root, 0o755) // whoever has to write an entry reports the failure
	start, lock := time.Now().Add(-clockSlack), flock.New(filepath.Join(root, inUse))
	if shared, _ := lock.TryRLockContext(ctx, cache.LockPoll); !shared {
		return func() {}, ctx.Err() // nobody trims a cache that cannot be locked
	}
	return func() {
		_ = lock.Unlock()
		if alone, _ := lock.TryLock(); alone {
			trim(root, limit, start)
			_ = lock.Unlock()
		}
	}, nil
}

// clockSlack allows for file times that are coarser than the clock.
const clockSlack = 20 * time.Millisecond

// roomy is a file that says that the cache was lately measured at under half of the limit in it.
const roomy = "cuq-roomy"

// A short run adds little, and would spend much of its time on measuring a large cache.
const shortRun, roomyFor = 5 * time.Second, time.Minute

func wasLatelyRoomy(root string, limit int64) bool {
	text, _ := os.ReadFile(filepath.Join(root, roomy)) // a missing file has no limit
	info, err := os.Stat(filepath.Join(root, roomy))
	return err == nil && time.Since(info.ModTime()) < roomyFor && string(text) == fmt.Sprint(limit)
}

func trim(root string, limit int64, keepSince time.Time) {
	if time.Since(keepSince) < shortRun && wasLatelyRoomy(root, limit) {
		return
	}
	all := list(root, shelves)
	size := total(all)
	if size < limit/2 {
		_ = os.WriteFile(filepath.Join(root, roomy), fmt.Append(nil, limit), 0o644) // it only saves time
	}
	slices.SortFunc(all, func(a, b item) int { return a.used.Compare(b.used) })
	for _, old := range all {
		if size > limit && old.used.Before(keepSince) && old.remove() == nil {
			size -= old.size
		}
	}
}

// Clean waits for other runs to end, and then empties the cache, or only its verdicts. It returns
// the number of bytes removed.
func Clean(ctx context.Context, onlyVerdicts bool, waiting func()) (int64, error) {
	root, err := cache.Dir()
	if err != nil {
		return 0, err
	}
	if _, err := os.Stat(root); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	lock := flock.New(filepath.Join(root, inUse))
	if alone, err := lock.TryLock(); !alone && err == nil {
		waiting()
	}
	if _, err := lock.TryLockContext(ctx, cache.LockPoll); err != nil {
		return 0, fmt.Errorf("locking the cache: %w", err)
	}
	defer func() { _ = lock.Unlock() }()
	folders := shelves
	if onlyVerdicts {
		folders = []string{cache.Verdicts}
	}
	all := list(root, folders)
	for _, old := range all {
		err = errors.Join(err, old.remove())
	}
	return total(all), err
}

// Size is the number of bytes in the entries of the cache at root.
func Size(root string) int64 { return total(list(root, shelves)) }

// item is an entry of any kind, or what a killed run left of one.
type item struct {
	path string
	size int64
	used time.Time
}

func list(root string, folders []string) []item {
	var all []item
	for _, folder := range folders {
		entries, _ := os.ReadDir(filepath.Join(root, folder)) // a missing folder has none
		for _, entry := range entries {
			if entryName.MatchString(entry.Name()) {
				all = append(all, measure(filepath.Join(root, folder, entry.Name())))
			}
		}
	}
	return all
}

func measure(path string) item {
	found := item{path: path}
	_ = filepath.Walk(path, func(_ string, info fs.FileInfo, _ error) error {
		if info != nil && info.Mode().IsRegular() {
			if found.size += info.Size(); info.ModTime().After(found.used) {
				found.used = info.ModTime()
			}
		}
		return nil
	})
	return found
}

func (i item) remove() error {
	return errors.Join(os.RemoveAll(i.path), os.RemoveAll(i.path+cache.LockSuffix))
}

func total(items []item) (size int64) {
	for _, i := range items {
		size += i.size
	}
	return size
}
