package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

// The escapes of GitHub's workflow commands.
var (
	commandText     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	commandProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// GitHub writes workflow commands, which GitHub Actions shows as annotations on a pull request.
func GitHub(w io.Writer, result *verify.Result, _ Options) error {
	var out strings.Builder
	for _, k := range result.Kernels {
		for _, m := range messages(k, Normal) {
			if !m.is(judge.Proved) {
				annotateMessage(&out, m)
			}
		}
	}
	for _, n := range result.NotBuilt {
		annotate(&out, "notice", "cuq: not built", n.Location(), fmt.Sprintf("`%s` is not built: %s", n.Name, n.Why))
	}
	for _, text := range result.Errors {
		annotate(&out, "error", "cuq", verify.Location{}, text)
	}
	for _, text := range runWarnings(result) {
		annotate(&out, "warning", "cuq", verify.Location{}, text)
	}
	_, err := io.WriteString(w, out.String()+Summary(result)+"\n")
	return err
}

func annotateMessage(out *strings.Builder, m message) {
	level, title := "warning", "cuq: "+m.title()
	if m.excused {
		level, title = "notice", title+", as expected"
	} else if m.is(judge.Refuted) || m.kind == errorKind {
		level = "error"
	}
	if len(m.locations) == 0 {
		annotate(out, level, title, verify.Location{}, m.prose())
		return
	}
	main := m.locations[0]
	annotate(out, level, title, main, m.prose())
	for _, at := range m.locations[1:] {
		if at.Label != "" && !m.excused && (at.Line != main.Line || at.File != main.File) {
			annotate(out, "notice", title, at, at.Label)
		}
	}
}

func annotate(out *strings.Builder, level, title string, at verify.Location, text string) {
	fmt.Fprintf(out, "::%s ", level)
	if at.Line > 0 {
		fmt.Fprintf(out, "file=%s,line=%d,", Printable(commandProperty.Replace(pathOf(at))), at.Line)
	}
	if at.Column > 0 && at.EndColumn > at.Column {
		fmt.Fprintf(out, "col=%d,endColumn=%d,", at.Column, at.EndColumn-1)
	}
	fmt.Fprintf(out, "title=%s::%s\n", commandProperty.Replace(Printable(title)), commandText.Replace(Printable(text)))
}
