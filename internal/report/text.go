package report

import (
	"fmt"
	"io"

	"github.com/fatih/color"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

var colours = map[string]color.Attribute{
	"proved": color.FgGreen, "unknown": color.FgYellow, "unsupported": color.FgMagenta, "refuted": color.FgRed,
	errorKind: color.FgRed, warningKind: color.FgYellow, noteKind: color.FgCyan,
}

// Text writes the report for people. It leaves out the result's own errors and warnings, which
// belong on standard error.
func Text(w io.Writer, result *verify.Result, options Options) error {
	page := page{coloured: options.Coloured}
	for _, k := range result.Kernels {
		if k.Suggested != nil {
			page.write(suggestion(k))
		}
		for _, m := range messages(k, options.Detail) {
			if options.Detail != Quiet || !m.excused && !m.is(judge.Proved) {
				page.write(m)
			}
		}
	}
	if options.Detail != Quiet {
		page.writeNotBuilt(result.NotBuilt, options.Detail)
	}
	for _, notice := range modifiedTheories(result.Kernels...) {
		page.WriteString(page.paint(notice, colours[warningKind]) + "\n")
	}
	if len(result.Kernels) > 0 || result.Shard != nil {
		page.WriteString(page.paint(Summary(result), color.Bold) + "\n")
	}
	_, err := io.WriteString(w, page.String())
	return err
}

// shownNotBuilt is how many of the kernels that are not built the text names, unless it is verbose.
const shownNotBuilt = 10

func (p *page) writeNotBuilt(all []verify.NotBuilt, detail Detail) {
	for i, n := range all {
		if i == shownNotBuilt && detail != Verbose {
			fmt.Fprintf(p, "not built: %d more, which --verbose lists\n", len(all)-i)
			break
		}
		p.WriteString(OneLine(n.String()) + "\n")
	}
}
