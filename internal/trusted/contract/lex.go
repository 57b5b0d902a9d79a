package contract

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

type tokenKind uint8

const (
	endToken      tokenKind = iota
	wordToken               // an identifier, a keyword, a number or a macro's `$name`
	lifetimeToken           // also a label
	literalToken            // a string or a character
	symbolToken
	clauseToken // a `//@` comment
	blankToken  // white space or another comment
)

// token is a piece of Rust source. Its column counts characters, as rustc does.
type token struct {
	kind         tokenKind
	text         string
	line, column int
	// partner is the index of the bracket that closes this one, or zero.
	partner int
	// comments are the ordinary ones between this token and the next.
	comments []Comment
}

var (
	rawStringStart = regexp.MustCompile(`^[bc]?r(#*)"`)
	character      = regexp.MustCompile(`^'(\\.[^'\n]*|[^'\\\n])'`)
	shebang        = regexp.MustCompile(`\A#![ \t]*/.*`)
	closers        = map[string]string{"(": ")", "[": "]", "{": "}"}
)

// lexRust splits a file into tokens, of which the first is empty and holds the opening comments. It is
// not built on a lexer library because block comments nest and raw strings count their hashes.
func lexRust(file, text string) ([]token, error) {
	tokens := []token{{kind: blankToken}}
	text = textfile.Decode(text)
	text = text[len(shebang.FindString(text)):]
	line, column := 1, 1
	for text != "" {
		kind, length := nextToken(text)
		if length < 0 {
			_ = pairBrackets(file, tokens) // for those who read on
			return tokens, errorAt(lineSpan(file, line), "a comment or a string starts here and never ends; close it")
		}
		if last := &tokens[len(tokens)-1]; kind != blankToken {
			tokens = append(tokens, token{kind: kind, text: text[:length], line: line, column: column})
		} else if text[0] == '/' {
			last.comments = append(last.comments, Comment{text[:length], line})
		}
		for _, r := range text[:length] {
			column++
			if r == '\n' {
				line, column = line+1, 1
			}
		}
		text = text[length:]
	}
	return tokens, pairBrackets(file, tokens)
}

// FirstToken returns the token or comment that starts a text of Rust, or "" if it never ends.
func FirstToken(text string) string {
	_, length := nextToken(text)
	return text[:max(length, 0)]
}

// nextToken measures the token that starts text. The length is negative if it never ends.
func nextToken(text string) (tokenKind, int) {
	first, size := utf8.DecodeRuneInString(text)
	switch {
	case unicode.IsSpace(first):
		return blankToken, size
	case strings.HasPrefix(text, "//@"):
		return clauseToken, lineLength(text)
	case strings.HasPrefix(text, "//"):
		return blankToken, lineLength(text)
	case strings.HasPrefix(text, "/*"):
		return blankToken, blockCommentLength(text)
	case first == '"':
		return literalToken, stringLength(text)
	case first == '\'':
		if literal := character.FindString(text); literal != "" {
			return literalToken, len(literal)
		}
		return lifetimeToken, 1 + wordLength(text[1:])
	case strings.HasPrefix(text, "->"):
		return symbolToken, 2
	case first == '$' || isWordCharacter(first):
		return wordOrRawString(text, size)
	default:
		return symbolToken, size
	}
}

func wordOrRawString(text string, firstSize int) (tokenKind, int) {
	if start := rawStringStart.FindStringSubmatch(text); start != nil {
		body, _, closed := strings.Cut(text[len(start[0]):], `"`+start[1])
		if !closed {
			return literalToken, -1
		}
		return literalToken, len(start[0]) + len(body) + 1 + len(start[1])
	}
	if strings.HasPrefix(text, "r#") {
		firstSize = len("r#")
	}
	return wordToken, firstSize + wordLength(text[firstSize:])
}

func isWordCharacter(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r)
}

func wordLength(text string) int {
	return len(text) - len(strings.TrimLeftFunc(text, isWordCharacter))
}

func lineLength(text string) int {
	line, _, _ := strings.Cut(text, "\n")
	return len(line)
}

func blockCommentLength(text string) int {
	depth := 0
	for i := 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			depth, i = depth-1, i+1
		}
		if depth == 0 {
			return i + 1
		}
	}
	return -1
}

func stringLength(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return -1
}

func pairBrackets(file string, tokens []token) error {
	var open []int
	for i, t := range tokens {
		switch t.text {
		case "(", "[", "{":
			open = append(open, i)
		case ")", "]", "}":
			last := len(open) - 1
			if last < 0 || closers[tokens[open[last]].text] != t.text {
				return errorAt(t.span(file), "this `%s` closes nothing; mend the brackets", t.text)
			}
			tokens[open[last]].partner, open = i, open[:last]
		}
	}
	if len(open) > 0 {
		t := tokens[open[len(open)-1]]
		return errorAt(t.span(file), "this `%s` is never closed; mend the brackets", t.text)
	}
	return nil
}

func (t token) span(file string) kernel.Span { return between(file, t, t) }

// between is the span from one token to the end of another, which has no line break.
func between(file string, first, last token) kernel.Span {
	return kernel.Span{
		File: file, Line: first.line, Column: first.column,
		EndLine: last.line, EndColumn: last.column + utf8.RuneCountInString(strings.TrimSpace(last.text)),
	}
}
