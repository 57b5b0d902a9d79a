package cache

import (
	"encoding/json"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
)

// sealFile lists a folder's files with their checksums. It shows damage, and not forgery. Its
// time is that of the folder's last use.
const sealFile = ".seal"

// settling is how old a file has to be before any later change is sure to give it another time.
const settling = 2 * time.Second

// imprint is what a seal says of a file. One that has this size and time is not read again.
type imprint struct {
	Sum        uint32
	Size, Time int64
}

// imprintOf takes the checksum from the last imprint, unless the file may have changed since.
func imprintOf(path string, last imprint) (imprint, error) {
	info, err := os.Stat(path)
	if err != nil || last.Time != 0 && last.Time == info.ModTime().UnixNano() && last.Size == info.Size() {
		return last, err
	}
	now := imprint{Size: info.Size()}
	if time.Since(info.ModTime()) > settling {
		now.Time = info.ModTime().UnixNano()
	}
	now.Sum, err = checksum(path)
	return now, err
}

func seal(dir string) error {
	files := map[string]imprint{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && file != sealFile {
			files[file], err = imprintOf(filepath.Join(dir, file), imprint{})
		}
		return err
	})
	if err != nil {
		return err
	}
	return writeSeal(dir, files)
}

func writeSeal(dir string, files map[string]imprint) error {
	text, err := json.Marshal(files)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, sealFile), text, 0o644)
}

// isIntact reports whether each file that dir had when it was sealed is still the same.
func isIntact(dir string) bool {
	var files map[string]imprint
	text, err := os.ReadFile(filepath.Join(dir, sealFile))
	if err != nil || json.Unmarshal(text, &files) != nil {
		return false
	}
	isStale := false
	for file, last := range files {
		now, err := imprintOf(filepath.Join(dir, file), last)
		if err != nil || now.Sum != last.Sum {
			return false
		}
		files[file], isStale = now, isStale || now != last
	}
	if isStale {
		_ = writeSeal(dir, files) // it only saves time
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
