// Package report renders a [verify.Result], with one function for each of the [Formats].
// Renderers add no facts of their own, read no file, and treat all of the user's text as text.
package report

import (
	"io"
	"regexp"
	"strings"
	"unicode"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
)

// Detail says how much the text format shows.
type Detail int

// The levels of detail.
const (
	// Quiet shows only what fails the gate or needs mending, and the summary.
	Quiet Detail = iota - 1
	Normal
	// Verbose shows every open obligation, and the steps of each witness.
	Verbose
)

// Options hold what is not in a result.
type Options struct {
	Coloured bool
	Detail   Detail
	// Version is cuq's.
	Version string
}

// Format is one way to write a report.
type Format struct {
	Name string
	// Extension is that of a file in this format, if it has one of its own.
	Extension string
	Write     func(io.Writer, *verify.Result, Options) error
}

// Formats lists them all.
var Formats = []Format{
	{"text", ".txt", Text}, {"json", ".json", JSON}, {"sarif", ".sarif", SARIF},
	{"junit", ".xml", JUnit}, {"github", "", GitHub}, {"html", ".html", HTML},
}

// workflowCommand is what GitHub Actions obeys in a log, split so that a space can defuse it.
var workflowCommand = regexp.MustCompile(`(\n[\s\pZ]*:)(:\w)|(##)(\[)`)

// Printable expands tabs, so that underlines stay aligned, and defuses whatever could steer a
// terminal or a CI runner, or reorder a line. It keeps line breaks.
func Printable(text string) string {
	text = workflowCommand.ReplaceAllString(text, "$1$3 $2$4")
	return strings.Map(func(r rune) rune {
		if steers(r) && r != '\n' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\t", "    "))
}

// OneLine is [Printable] without line breaks.
func OneLine(text string) string {
	return strings.ReplaceAll(Printable(text), "\n", string(unicode.ReplacementChar))
}

func steers(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
