package theories

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"sync"
)

const signatureFile = "signature"

// secret lies outside the cache, so whoever prepares a cache elsewhere cannot sign for this user.
// If it cannot be kept, each process has one of its own.
var secret = sync.OnceValue(func() []byte {
	fresh := []byte(rand.Text())
	dir, err := os.UserConfigDir()
	if err != nil {
		me, err := user.Current()
		if err != nil {
			return fresh
		}
		dir = filepath.Join(me.HomeDir, ".config")
	}
	file := filepath.Join(dir, "cuq", "library-key")
	if _, err := os.Stat(file); err != nil {
		keep(file, fresh)
	}
	if kept, _ := os.ReadFile(file); len(kept) == len(fresh) {
		return kept
	}
	return fresh
})

// keep creates a file whole, unless another process is first. A failure leaves no file.
func keep(file string, contents []byte) {
	_ = os.MkdirAll(filepath.Dir(file), 0o700)
	scratch, err := os.CreateTemp(filepath.Dir(file), "new-")
	if err != nil {
		return
	}
	defer func() { _ = os.Remove(scratch.Name()) }()
	if _, err := scratch.Write(contents); scratch.Close() == nil && err == nil {
		_ = os.Link(scratch.Name(), file)
	}
}

// signature covers a key and every compiled file in dir.
func signature(key, dir string) (string, error) {
	mac := hmac.New(sha256.New, secret())
	fmt.Fprintf(mac, "%q", key)
	err := fs.WalkDir(os.DirFS(dir), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if path.Ext(file) != ".vo" && entry.Type().IsRegular() {
			return nil
		}
		contents, err := os.ReadFile(filepath.Join(dir, file))
		fmt.Fprintf(mac, "%q%d:%s", file, len(contents), contents)
		return err
	})
	return hex.EncodeToString(mac.Sum(nil)), err
}

// sign records that this user's cuq compiled what dir holds, from the sources that key stands for.
func sign(key, dir string) error {
	text, err := signature(key, dir)
	if err != nil {
		return err
	}
	return write(filepath.Join(dir, signatureFile), []byte(text))
}

func isSigned(key, dir string) bool {
	want, err := signature(key, dir)
	got, _ := os.ReadFile(filepath.Join(dir, signatureFile)) // none is no match
	return err == nil && hmac.Equal(got, []byte(want))
}

// signer names the secret without giving it away.
func signer() string { return hex.EncodeToString(hmac.New(sha256.New, secret()).Sum(nil)) }
