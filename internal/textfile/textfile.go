// Package textfile turns the contents of a file, as an editor or a shell saved it, into text.
package textfile

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode follows a byte-order mark of UTF-8 or UTF-16, and drops it. Anything else stays as it is.
func Decode[Contents string | []byte](saved Contents) string {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(saved)) // a bad unit becomes U+FFFD, and no error
	return text
}
