// Package nearmiss finds comments that were meant as clauses. One must not pass for prose: the kernel
// would be proved without it.
package nearmiss

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// commentLine is a line of an ordinary comment, without the slashes and stars that frame it.
type commentLine struct {
	text string
	line int
	doc  bool
	// marked is set on each line of a block comment that opens with `@`.
	marked bool
}

var (
	commentOpening = regexp.MustCompile(`^(?://+|/\*+)!?`)
	blockMargin    = regexp.MustCompile(`^\s*\*+(?:\s|$|(@))`)
	markedClause   = regexp.MustCompile(`^[@＠][@\s]*(\w*)(.*)`)
	laterClause    = regexp.MustCompile(`^[^/]*\s@([a-z_]+)\b(.*)`)
	bareClause     = regexp.MustCompile(`^[^\pL\pN/` + "`" + `]*([a-z_]+)\b:?(.*)`)
	// A dash or a star that stands twice is a rule, and no operator.
	leadingOperator = regexp.MustCompile(`^(?:[&|=<>^+%,]|!=|/[^/]|-[^-]|\*[^*]|\.+[\pL\pN=]|as\s+[iuf](?:\d|size))`)
	connective      = regexp.MustCompile(`^(?:&&|\|\||==>)\s*[\pL\pN(!*-]`)
	bullet          = regexp.MustCompile(`^[-*+>|]\s`)
)

func commentLines(comment string, line int) []commentLine {
	opening := commentOpening.FindString(comment)
	body, isBlock := comment[len(opening):], opening[1] == '*'
	if isBlock {
		body = strings.TrimRight(strings.TrimSuffix(body, "/"), "*@")
	}
	marked := isBlock && strings.HasPrefix(strings.TrimSpace(body), "@")
	var lines []commentLine
	for i, text := range strings.Split(body, "\n") {
		if i > 0 {
			text = blockMargin.ReplaceAllString(text, "$1")
		}
		lines = append(lines, commentLine{text: strings.TrimSpace(text), line: line + i, doc: len(opening) == len("///"), marked: marked})
	}
	return lines
}

func linesOf(comments []contract.Comment) (all []commentLine) {
	for _, c := range comments {
		all = append(all, commentLines(c.Text, c.Line)...)
	}
	return all
}

// Find returns a [*contract.Error] for the first such comment of a file, or nil.
func Find(file string, source *contract.Source) error {
	var found *contract.Error
	for _, comments := range source.Comments {
		found = cmp.Or(found, markedComment(linesOf(comments)))
	}
	for _, line := range source.Lines {
		found = cmp.Or(found, wrappedLine(line))
	}
	for _, f := range source.Functions {
		for _, comments := range f.Above {
			found = cmp.Or(found, unmarkedClause(f, linesOf(comments)))
		}
	}
	if found == nil {
		return nil
	}
	found.Span.File = file
	return found
}

func (c commentLine) mistake(format, word string) *contract.Error {
	return &contract.Error{
		Span:    kernel.Span{Line: c.line, Column: 1, EndLine: c.line, EndColumn: 1},
		Message: fmt.Sprintf(format, word) + ", or disable it with `// //@`",
	}
}

// code is the line as a clause would be read: without a mark, a remark or a final semicolon.
func (c commentLine) code() string {
	text, _, _ := strings.Cut(strings.TrimLeft(c.text, "@＠"), "//")
	return strings.TrimSuffix(strings.TrimSpace(text), ";")
}

// markedComment finds a comment that has a clause's `@`, but not its form.
func markedComment(comments []commentLine) *contract.Error {
	isExample := false
	for _, c := range comments {
		isExample = isExample != (strings.HasPrefix(c.text, "```") || strings.HasPrefix(c.text, "~~~"))
		if c.doc && !isExample && strings.HasPrefix(c.text, "//@") { // as in an editor that continues documentation
			c.text = strings.TrimPrefix(c.text, "//")
		}
		if word := c.markedWord(); word != "" {
			return c.mistake("this comment is no contract; start the line with `//@ %s`", word)
		}
	}
	return nil
}

// markedWord is the clause word that a line has after an `@`, or "". A whole clause has to follow
// one that is misspelt, or that does not start the line.
func (c commentLine) markedWord() string {
	if !c.marked && !strings.ContainsAny(c.text, "@＠") {
		return ""
	} else if c.marked {
		c.text = "@" + c.text
	}
	if m := markedClause.FindStringSubmatch(c.text); m != nil {
		if word := contract.SimilarClauseWord(m[1]); isNearClauseWord(m[1]) || isFormal(word, commentLine{text: m[2]}.code()) {
			return word
		}
	}
	if m := laterClause.FindStringSubmatch(c.text); m != nil && isFormal(m[1], commentLine{text: m[2]}.code()) {
		return m[1]
	}
	return ""
}

// unmarkedClause finds a comment above a kernel that is a clause but for its `@`. Code that knows
// nothing of contracts may note a precondition that way, and no proof is wrong without that.
func unmarkedClause(f *contract.Function, comments []commentLine) *contract.Error {
	for i, c := range comments {
		m := bareClause.FindStringSubmatch(c.code())
		if m == nil || !f.IsKernel() || m[1] != "ensures" && !f.HasLines {
			continue
		}
		if slices.ContainsFunc(extensions(m[2], comments[i+1:]), func(text string) bool { return isFormal(m[1], text) }) {
			return c.mistake("this comment reads as a clause; start the line with `//@ %s`", m[1])
		}
	}
	return nil
}

// extensions lists text, and then text with ever more of the comments that follow it.
func extensions(text string, comments []commentLine) []string {
	const mostLines = 16
	all := []string{text}
	for _, c := range comments[:min(len(comments), mostLines)] {
		text += " " + c.code()
		all = append(all, text)
	}
	return all
}

// isFormal reports whether text is what a clause word takes, and more than a word of prose.
func isFormal(word, text string) bool {
	isCondition := word == "requires" || word == "ensures" || word == "invariant" || word == "decreases"
	return slices.Contains(contract.ClauseWords, word) && (!isCondition || strings.ContainsAny(text, "=<>(")) && contract.Reads(word, text)
}

// wrappedLine finds a comment that continues a clause.
func wrappedLine(clause contract.ClauseLine) *contract.Error {
	comments := linesOf(clause.After)
	for first, c := range comments {
		if connective.MatchString(c.code()) && !c.doc || isContinuedBy(clause, comments[first:]) {
			return c.mistake("this comment continues the `%s` above it; start the line with `//@`", clause.Word)
		}
	}
	return nil
}

// isContinuedBy reports whether the clause reads on into the first comment, perhaps with the others
// and with the `//@` line after them.
func isContinuedBy(c contract.ClauseLine, comments []commentLine) bool {
	first := comments[0].code()
	switch {
	case first == "", comments[0].doc && bullet.MatchString(first) && !strings.ContainsAny(first[1:], "=<>[("):
		return false
	case !leadingOperator.MatchString(first) && contract.Reads(c.Word, c.Text):
		return false
	}
	texts := extensions(c.Text, comments)[1:]
	if c.Next != "" {
		texts = append(texts, texts[len(texts)-1]+" "+commentLine{text: strings.TrimPrefix(c.Next, "//")}.code())
	}
	return slices.ContainsFunc(texts, func(text string) bool { return contract.Reads(c.Word, text) })
}

// isNearClauseWord reports whether a word is a clause word but for its case or a final s.
func isNearClauseWord(word string) bool {
	stem := func(word string) string { return strings.TrimSuffix(strings.ToLower(word), "s") }
	return slices.ContainsFunc(contract.ClauseWords, func(known string) bool { return stem(known) == stem(word) })
}
