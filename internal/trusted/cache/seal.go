package cache

import (
	"encoding/json"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// sealFile lists a folder's files with their checksums. It shows damage, and not forgery. Its
// time is that of the folder's last use.
const sealFile = ".seal"

func seal(dir string) error {
	sums := map[string]uint32{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && file != sealFile {
			sums[file], err = checksum(filepath.Join(dir, file))
		}
		return err
	})
	if err != nil {
		return err
	}
	text, err := json.Marshal(sums)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, sealFile), text, 0o644)
}

// isIntact reports whether each file that dir had when it was sealed is still the same.
func isIntact(dir string) bool {
	var sums map[string]uint32
	text, err := os.ReadFile(filepath.Join(dir, sealFile))
	if err != nil || json.Unmarshal(text, &sums) != nil {
		return false
	}
	for file, want := range sums {
		if got, err := checksum(filepath.Join(dir, file)); err != nil || got != want {
			return false
		}
	}
	touch(filepath.Join(dir, sealFile))
	return true
}

func checksum(path string) (uint32, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, file)
	return sum.Sum32(), err
}

func touch(path string) {
	_ = os.Chtimes(path, time.Time{}, time.Now()) // a read-only cache still serves
}
