package contract

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

// longestChain is how many `else if` in a row stay together, and deepestLoop how many loops stay nested.
const longestChain, deepestLoop = 16, 6

// declaring has each token without which code declares nothing.
var declaring = strings.Fields("fn struct enum union static const type trait impl mod use extern macro async ! | # [ :")

// Flatten makes several statements of each long chain of `else if`, by putting `;` for an `else`, and empties
// each deeply nested loop that declares nothing. Every declaration keeps its scope and its position. Macros'
// arguments stay as they are. The result is empty if there is nothing to change, and may not parse.
func Flatten(source string) string {
	tokens, err := lexRust("", source)
	if err != nil {
		return ""
	}
	s, lines, isChanged := &scanner{tokens: tokens}, strings.SplitAfter(textfile.Decode(source), "\n"), false
	overwrite := func(t token, text string) {
		line := []rune(lines[t.line-1])
		copy(line[t.column-1:], []rune(text))
		lines[t.line-1], isChanged = string(line), true
	}
	var flatten func(from, to, loops int)
	flatten = func(from, to, loops int) {
		for i, arms, inHeader := from, 0, false; i < to; i++ {
			switch t := tokens[i]; {
			case t.partner != 0:
				inner, depth := tokens[i+1:t.partner], loops
				if inHeader && t.text == "{" {
					depth, inHeader = loops+1, false
				}
				if depth > max(loops, deepestLoop) && !slices.ContainsFunc(inner, isNeeded) {
					for _, t := range inner {
						overwrite(t, strings.Map(func(rune) rune { return ' ' }, t.text))
					}
				} else if s.at(i-1).text != "!" && (i < 3 || s.at(i-3).text != "macro_rules") {
					flatten(i+1, t.partner, depth)
				}
				i = t.partner
			case t.text == "loop" || t.text == "while" || t.text == "for" && s.at(i+1).text != "<":
				inHeader = true
			case t.text == "if" && s.at(i-1).text != "else":
				arms = 0
			case t.text == "else" && s.at(i+1).text == "if":
				if arms++; arms%longestChain == 0 {
					overwrite(t, ";   ")
				}
			}
		}
	}
	if flatten(1, len(tokens), 0); !isChanged {
		return ""
	}
	return strings.Join(lines, "")
}

// isNeeded also holds of what may begin an array's length or a generic argument. rustc numbers those, and the
// numbers are in the paths of what later ones declare.
func isNeeded(t token) bool {
	return slices.Contains(declaring, t.text) || strings.Contains(t.text, "\n")
}
