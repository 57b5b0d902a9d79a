package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fatih/color"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
)

// page lays messages out as text.
type page struct {
	strings.Builder
	coloured bool
	// gutter is the width of the current message's line numbers.
	gutter int
}

func (p *page) paint(text string, attributes ...color.Attribute) string {
	if !p.coloured {
		return text
	}
	brush := color.New(attributes...)
	brush.EnableColor()
	return brush.Sprint(text)
}

// row writes a line whose margin is a number or blank, and then a rule such as "|".
func (p *page) row(number, rule, text string) {
	margin := p.paint(fmt.Sprintf("%*s%s", p.gutter, number, rule), color.FgBlue, color.Bold)
	p.WriteString(strings.TrimRight(margin+" "+text, " ") + "\n")
}

func (p *page) write(m message) {
	p.WriteString(p.paint(OneLine(m.title()), colours[m.kind], color.Bold) + p.paint(": "+OneLine(m.headline), color.Bold) + "\n")
	p.gutter = 1
	for _, at := range m.locations {
		p.gutter = max(p.gutter, len(strconv.Itoa(at.Line)))
	}
	p.excerpts(m)
	for _, n := range m.notes {
		indent := "\n" + strings.Repeat(" ", p.gutter+len(n.kind)+5)
		p.row("", " =", p.paint(n.kind, color.Bold)+": "+strings.ReplaceAll(Printable(n.text), "\n", indent))
	}
	p.WriteString("\n")
}

// excerpts shows the main location's file first, and each file's lines in order.
func (p *page) excerpts(m message) {
	var files []string
	for _, at := range m.locations {
		if at.Line > 0 && !slices.Contains(files, at.File) {
			files = append(files, at.File)
		}
	}
	for i, file := range files {
		here := slices.DeleteFunc(slices.Clone(m.locations), func(at verify.Location) bool { return at.File != file })
		p.row("", [...]string{"-->", ":::"}[min(i, 1)], OneLine(position(here[0])))
		slices.SortStableFunc(here, func(a, b verify.Location) int { return cmp.Compare(a.Line, b.Line) })
		previous := 0
		for _, at := range here {
			p.excerpt(at, previous, at == m.locations[0], colours[m.kind])
			previous = at.Line
		}
	}
}

func (p *page) excerpt(at verify.Location, previousLine int, main bool, colour color.Attribute) {
	if at.Source == "" {
		if at.Label != "" {
			p.row(strconv.Itoa(at.Line), " |", OneLine(at.Label))
		}
		return
	}
	if previousLine > 0 && at.Line > previousLine+1 {
		p.WriteString(p.paint("...", color.FgBlue, color.Bold) + "\n")
	}
	if at.Line != previousLine {
		p.row(strconv.Itoa(at.Line), " |", OneLine(at.Source))
	}
	width := func(column int) int { return widthBefore(at.Source, column) }
	mark := "^"
	if !main {
		mark, colour = "-", color.FgBlue
	}
	underline := strings.Repeat(mark, max(width(at.EndColumn)-width(at.Column), 1))
	p.row("", " |", strings.Repeat(" ", width(at.Column))+p.paint(strings.TrimSpace(underline+" "+OneLine(at.Label)), colour, color.Bold))
}

func position(at verify.Location) string {
	if at.Column == 0 {
		return fmt.Sprintf("%s:%d", at.File, at.Line)
	}
	return fmt.Sprintf("%s:%d:%d", at.File, at.Line, at.Column)
}

// widthBefore is the number of characters that [Printable] makes of those before a column.
func widthBefore(source string, column int) int {
	line := []rune(source)
	return len([]rune(Printable(string(line[:min(max(column-1, 0), len(line))]))))
}
