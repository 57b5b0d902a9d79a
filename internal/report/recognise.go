package report

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

const summaryLine = `\d+ kernels?( in shard \d+/\d+)?([:;,] .*)?\n*\z`

// ownText matches the formats that are not JSON: JUnit, HTML, and those that end in a summary.
var ownText = regexp.MustCompile(`\A(<\?xml [^>]*>\s*<testsuites name="cuq" |<!DOCTYPE html>\s*<html lang="en">\s*<head>(\s*<meta [^>]*>)*\s*<title>cuq: |` + summaryLine +
	`|((proved|refuted|unknown|unsupported)\[|(error|warning|not built): |::(error|warning|notice) |verdicts are about )(?s:.*)\n` + summaryLine + `)`)

// IsOwn reports whether a file's contents are a report of cuq's, in any format.
func IsOwn(saved []byte) bool {
	text := strings.TrimLeft(textfile.Normalise(saved), "\n")
	var parts struct {
		Schema  int
		Kernels []any
		Runs    []struct {
			Tool struct{ Driver struct{ Name string } }
		}
	}
	if json.Unmarshal([]byte(text), &parts) != nil {
		return ownText.MatchString(text)
	}
	return parts.Schema > 0 && parts.Kernels != nil || len(parts.Runs) == 1 && parts.Runs[0].Tool.Driver.Name == "cuq"
}
