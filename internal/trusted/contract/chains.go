package contract

import (
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

// longestChain is how many `else if` in a row stay together.
const longestChain = 16

// CutElseChains makes several statements of each long chain of `else if`, by putting `;` for an
// `else`. Every declaration keeps its scope and its position. Macros' arguments stay as they are.
// The result is empty if there is nothing to cut, and may not parse.
func CutElseChains(source string) string {
	tokens, err := lexRust("", source)
	if err != nil {
		return ""
	}
	s, lines, isCut := &scanner{tokens: tokens}, strings.SplitAfter(textfile.Decode(source), "\n"), false
	var cut func(from, to int)
	cut = func(from, to int) {
		for i, arms := from, 0; i < to; i++ {
			switch t := tokens[i]; {
			case t.partner != 0:
				if s.at(i-1).text != "!" && (i < 3 || s.at(i-3).text != "macro_rules") {
					cut(i+1, t.partner)
				}
				i = t.partner
			case t.text == "if" && s.at(i-1).text != "else":
				arms = 0
			case t.text == "else" && s.at(i+1).text == "if":
				if arms++; arms%longestChain == 0 {
					line := []rune(lines[t.line-1])
					copy(line[t.column-1:], []rune(";   "))
					lines[t.line-1], isCut = string(line), true
				}
			}
		}
	}
	if cut(1, len(tokens)); !isCut {
		return ""
	}
	return strings.Join(lines, "")
}
