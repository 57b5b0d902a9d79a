// Package textfile turns the contents of a file, as an editor or a shell saved it, into text.
package textfile

import (
	"io/fs"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode follows a byte-order mark of UTF-8 or UTF-16, and drops it. Anything else stays as it is.
func Decode[Contents string | []byte](saved Contents) string {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(saved)) // a bad unit becomes U+FFFD, and no error
	return text
}

// Normalise is [Decode], and also undoes what a checkout on Windows does to the ends of lines.
func Normalise(saved []byte) string { return strings.ReplaceAll(Decode(saved), "\r\n", "\n") }

// Read is [Normalise] of a file.
func Read(dir fs.FS, file string) (string, error) {
	saved, err := fs.ReadFile(dir, file)
	return Normalise(saved), err
}
