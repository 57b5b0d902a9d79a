// Package report renders a [verify.Result], with one function for each format. Renderers add no
// facts of their own, and read no file.
package report

import (
	"encoding/json"
	"io"

	"github.com/cuq-verifier/cuq/internal/verify"
)

// Schema is the version of the JSON format. Fields may be added without changing it.
const Schema = 1

// JSON writes the report for scripts.
func JSON(w io.Writer, result *verify.Result) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(struct {
		Schema int `json:"schema"`
		*verify.Result
	}{Schema, result})
}
