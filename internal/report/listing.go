package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
)

// tokens finds, in its groups, the classes of tokenClasses. It sees one line at a time.
var (
	tokens = regexp.MustCompile(`(//@.*)|(//.*|#!?\[.*\])|("(?:[^"\\]|\\.)*"|\b\d\w*)|` +
		`\b(as|break|const|continue|else|extern|fn|for|if|in|let|loop|match|mut|pub|return|static|unsafe|while)\b`)
	tokenClasses = []string{"contract", "comment", "literal", "keyword"}
)

// listing is some lines of one file.
type listing struct {
	Path  string
	Lines []sourceLine
}

type sourceLine struct {
	Number int
	// Kind is that of the first message about the line.
	Kind   string
	Pieces []piece
	Labels []label
}

// piece is a run of characters that look alike.
type piece struct {
	Text, Class string
	Marked      bool
}

type label struct{ Kind, Indent, Text string }

// annotation is a place with the kind of the message that points at it.
type annotation struct {
	verify.Location
	kind string
}

// listings shows the kernel's source, and then the other lines that its messages point at.
func listings(k *verify.Kernel, said []message) []listing {
	paths, texts := []string{pathOf(k.Location)}, map[string]map[int]string{pathOf(k.Location): {}}
	if k.Listing != nil {
		for i, line := range k.Listing.Lines {
			texts[paths[0]][k.Listing.FirstLine+i] = line
		}
	}
	var marks []annotation
	for _, m := range said {
		for _, at := range m.locations {
			if at.Source == "" {
				continue
			}
			if texts[pathOf(at)] == nil {
				paths, texts[pathOf(at)] = append(paths, pathOf(at)), map[int]string{}
			}
			texts[pathOf(at)][at.Line], at.Label = at.Source, cmp.Or(at.Label, m.title())
			if mark := (annotation{at, m.kind}); !slices.Contains(marks, mark) {
				marks = append(marks, mark)
			}
		}
	}
	var all []listing
	for _, path := range paths {
		shown := listing{Path: OneLine(path)}
		for number, text := range texts[path] {
			here := slices.DeleteFunc(slices.Clone(marks), func(a annotation) bool { return pathOf(a.Location) != path || a.Line != number })
			shown.Lines = append(shown.Lines, annotated(number, text, here))
		}
		if slices.SortFunc(shown.Lines, func(a, b sourceLine) int { return a.Number - b.Number }); len(shown.Lines) > 0 {
			all = append(all, shown)
		}
	}
	return all
}

func annotated(number int, text string, marks []annotation) sourceLine {
	line, classes := sourceLine{Number: number}, make([]string, len(text))
	for _, match := range tokens.FindAllStringSubmatchIndex(text, -1) {
		for group, class := range tokenClasses {
			for i := match[2*group+2]; i < match[2*group+3]; i++ {
				classes[i] = class
			}
		}
	}
	column := 0
	for i, r := range text {
		column++
		next := piece{OneLine(string(r)), classes[i], slices.ContainsFunc(marks, func(a annotation) bool { return a.Column <= column && column < a.EndColumn })}
		if last := len(line.Pieces) - 1; last >= 0 && line.Pieces[last].Class == next.Class && line.Pieces[last].Marked == next.Marked {
			line.Pieces[last].Text += next.Text
		} else {
			line.Pieces = append(line.Pieces, next)
		}
	}
	for _, mark := range marks {
		line.Kind = cmp.Or(line.Kind, mark.kind)
		line.Labels = append(line.Labels, label{mark.kind, strings.Repeat(" ", widthBefore(text, mark.Column)), OneLine(mark.Label)})
	}
	return line
}
