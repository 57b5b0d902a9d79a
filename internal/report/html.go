package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string

	pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
		"plain": Printable, "odd": func(i int) bool { return i%2 == 1 },
		"quotes": func(text string) []string { return strings.Split(Printable(text), "`") },
	}).Parse(pageSource))
)

type htmlPage struct {
	*verify.Result
	Warnings         []string
	Summary, Version string
	Style            template.CSS
	Passes           bool
	Columns          []string
	Sections         []section
}

// section is a kernel's row of the table, and its part of the page.
type section struct {
	*verify.Kernel
	Place, Kind string
	// Cells has an entry for each of the page's columns.
	Cells    []cell
	Messages []paragraph
	Listings []listing
}

type cell struct {
	Verdict string
	// Remark qualifies the verdict.
	Remark string
}

type paragraph struct {
	Kind, Title, Headline string
	Notes                 []label
	Drawing               *drawing
}

// HTML writes one page that needs no script and no other file.
func HTML(w io.Writer, result *verify.Result, options Options) error {
	page := htmlPage{
		Result: result, Warnings: runWarnings(result), Summary: Summary(result), Version: options.Version, Style: template.CSS(pageStyle),
		Passes: !result.HasErrors() && result.Gate() == judge.Proved,
	}
	page.Columns = slices.DeleteFunc(verify.PropertyNames(), func(name string) bool {
		return !slices.ContainsFunc(result.Kernels, func(k *verify.Kernel) bool { return cellOf(k, name).Verdict != "" })
	})
	for _, k := range result.Kernels {
		page.Sections = append(page.Sections, newSection(k, page.Columns))
	}
	return pageTemplate.Execute(w, page)
}

func newSection(k *verify.Kernel, columns []string) section {
	said := messages(k, Verbose)
	s := section{Kernel: k, Place: fmt.Sprintf("%s:%d", OneLine(pathOf(k.Location)), k.Location.Line), Kind: k.Verdict.String(), Listings: listings(k, said)}
	if k.Error != nil {
		s.Kind = errorKind
	}
	for _, name := range columns {
		s.Cells = append(s.Cells, cellOf(k, name))
	}
	for _, m := range said {
		p := paragraph{Kind: m.kind, Title: m.title(), Headline: m.headline, Drawing: draw(m.witness)}
		for _, n := range m.notes {
			if n.kind == "steps" {
				continue
			}
			if last := len(p.Notes) - 1; last >= 0 && p.Notes[last].Kind == n.kind {
				p.Notes[last].Text += "\n" + n.text
			} else {
				p.Notes = append(p.Notes, label{Kind: n.kind, Text: n.text})
			}
		}
		s.Messages = append(s.Messages, p)
	}
	return s
}

func cellOf(k *verify.Kernel, property string) cell {
	i := slices.IndexFunc(k.Properties, func(p verify.Property) bool { return p.Name == property })
	if i < 0 {
		return cell{}
	}
	p := k.Properties[i]
	c := cell{Verdict: p.Verdict.String()}
	if k.Excuses(p) {
		c.Remark = "as expected"
	} else if len(p.UpTo) > 0 {
		c.Remark = "up to " + strings.Join(p.UpTo, ", ")
	}
	return c
}
