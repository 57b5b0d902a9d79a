package contract

import (
	"regexp"
	"slices"
	"strings"
)

// A comment that was meant as a clause must not pass for prose: the kernel would be proved without it.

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

// code is the line as a clause would be read: without a mark, a remark or a final semicolon.
func (c commentLine) code() string {
	text, _, _ := strings.Cut(strings.TrimLeft(c.text, "@＠"), "//")
	return strings.TrimSuffix(strings.TrimSpace(text), ";")
}

// markedComment finds a comment anywhere in the file that has a clause's `@`, but not its form.
func (s *scanner) markedComment() error {
	for _, t := range s.tokens {
		isExample := false
		for _, c := range t.comments {
			isExample = isExample != (strings.HasPrefix(c.text, "```") || strings.HasPrefix(c.text, "~~~"))
			if c.doc && !isExample && strings.HasPrefix(c.text, "//@") { // as in an editor that continues documentation
				c.text = strings.TrimPrefix(c.text, "//")
			}
			if word := c.markedWord(); word != "" {
				return errorAt(lineSpan(s.file, c.line), "this comment is no contract; start the line with `//@ %s`, or disable it with `// //@`", word)
			}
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
		if word := similarClauseWord(m[1]); isNearClauseWord(m[1]) || isFormal(word, commentLine{text: m[2]}.code()) {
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
func (s *scanner) unmarkedClause(p preamble) error {
	for _, t := range s.tokens[p.start-1 : p.end] {
		for i, c := range t.comments {
			m := bareClause.FindStringSubmatch(c.code())
			if m == nil || !slices.Contains(clauseWords, m[1]) || m[1] != ensuresWord && len(p.lines) == 0 {
				continue
			}
			if slices.ContainsFunc(extensions(m[2], t.comments[i+1:]), func(text string) bool { return isFormal(m[1], text) }) {
				return errorAt(lineSpan(s.file, c.line), "this comment reads as a clause; start the line with `//@ %s`, or disable it with `// //@`", m[1])
			}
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
	isCondition := word == requiresWord || word == ensuresWord || word == invariantWord
	return slices.Contains(clauseWords, word) && (!isCondition || strings.ContainsAny(text, "=<>(")) && reads(word, text)
}

func reads(word, text string) bool {
	if word == invariantWord {
		word = requiresWord
	}
	return (&Contract{}).add(word, text, lineSpan("", 1)) == nil
}

// wrappedLine finds a comment that continues a clause, after its line at token i and before the code.
func (s *scanner) wrappedLine(clause commentClause, i int) error {
	comments := s.at(i).comments
	for s.at(i+1).text == "#" && s.at(i+2).text == "[" {
		i = s.at(i + 2).partner
		comments = slices.Concat(comments, s.at(i).comments)
	}
	for first, c := range comments {
		if connective.MatchString(c.code()) && !c.doc || clause.isContinuedBy(comments[first:], s.at(i+1)) {
			return errorAt(lineSpan(s.file, c.line), "this comment continues the `%s` above it; start the line with `//@`, or disable it with `// //@`", clause.word)
		}
	}
	return nil
}

// isContinuedBy reports whether the clause reads on into the first comment, perhaps with the others
// and with the `//@` line after them.
func (c commentClause) isContinuedBy(comments []commentLine, next token) bool {
	first := comments[0].code()
	switch {
	case first == "", comments[0].doc && bullet.MatchString(first) && !strings.ContainsAny(first[1:], "=<>[("):
		return false
	case !leadingOperator.MatchString(first) && reads(c.word, c.text):
		return false
	}
	texts := extensions(c.text, comments)[1:]
	if next.kind == clauseToken {
		texts = append(texts, texts[len(texts)-1]+" "+commentLine{text: strings.TrimPrefix(next.text, "//")}.code())
	}
	return slices.ContainsFunc(texts, func(text string) bool { return reads(c.word, text) })
}
