package textfile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

func TestDecode(t *testing.T) {
	for saved, text := range map[string]string{
		"":                       "",
		"a":                      "a",
		"aé\r\n":                 "aé\r\n",
		"caf\xe9":                "caf\xe9",
		"\ufeff":                 "",
		"\ufeffaé":               "aé",
		"\xff\xfea\x00\xe9\x00":  "aé",
		"\xfe\xff\x00a\x00\xe9":  "aé",
		"\xff\xfea\x00\x00\xd8b": "a\ufffd\ufffd",
	} {
		assert.Equal(t, text, textfile.Decode(saved), "%q", saved)
	}
}
