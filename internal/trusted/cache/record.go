package cache

import (
	"bytes"
	"github.com/google/renameio/v2"
	"os"
	"path/filepath"
)

// Verdicts is the folder of the cache that holds [Records] of verdicts.
const Verdicts = "verdicts"

// Records is a folder of small values, each under a [Key]. It needs no lock: a value appears at
// once, and one that is damaged reads as missing.
type Records string

// Get returns the value under key, if there is an intact one.
func (r Records) Get(key string) ([]byte, bool) {
	path := filepath.Join(string(r), key)
	text, _ := os.ReadFile(path) // nothing read fails the checksum
	sum, value, _ := bytes.Cut(text, []byte("\n"))
	if string(sum) != Key(key, string(value)) {
		return nil, false
	}
	touch(path)
	return value, true
}

// Put stores a value under key.
func (r Records) Put(key string, value []byte) error {
	if err := os.MkdirAll(string(r), 0o755); err != nil {
		return err
	}
	text := Key(key, string(value)) + "\n" + string(value)
	return renameio.WriteFile(filepath.Join(string(r), key), []byte(text), 0o644, renameio.WithTempDir(string(r)))
}
