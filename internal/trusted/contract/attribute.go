package contract

import (
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// launchContract reads the sizes that cuda-oxide's `#[launch_contract]` requires, given the tokens
// between the attribute's brackets. Its relations are a part of the contract language.
func (s *scanner) launchContract(from, to int) []attributeClause {
	open := from
	for open < to && s.at(open).text != "(" {
		open++
	}
	if open == to || s.at(open-1).text != "launch_contract" {
		return nil
	}
	var clauses []attributeClause
	for _, item := range s.commaItems(open) {
		key, start := s.at(item[0]), item[0]+2
		add := func(text string) { clauses = append(clauses, attributeClause{text, key.span(s.file)}) }
		switch parts := s.commaItems(start); {
		case key.text == "dynamic_shared":
			add("dynamic_shared == " + s.textOf([2]int{start, item[1]}))
		case key.text == "dynamic_shared_range" && len(parts) == 2:
			add("dynamic_shared >= " + s.textOf(parts[0]) + " && dynamic_shared <= " + s.textOf(parts[1]))
		case key.text == requiresWord:
			for _, part := range parts {
				add(s.textOf(part))
			}
		}
	}
	return clauses
}

type attributeClause struct {
	text string
	span kernel.Span
}

// commaItems gives the range of tokens of each item in the brackets that open at a token.
func (s *scanner) commaItems(open int) [][2]int {
	var items [][2]int
	end := s.at(open).partner
	for start, i := open+1, open+1; i <= end; i = max(i, s.at(i).partner) + 1 {
		if i == end || s.at(i).text == "," {
			if i > start {
				items = append(items, [2]int{start, i})
			}
			start = i + 1
		}
	}
	return items
}

// textOf joins tokens, with a space wherever the source has a gap.
func (s *scanner) textOf(tokens [2]int) string {
	var text strings.Builder
	for i := tokens[0]; i < tokens[1]; i++ {
		if before, t := s.at(i-1), s.at(i); i > tokens[0] && (t.line != before.line || t.column != before.column+len([]rune(before.text))) {
			text.WriteByte(' ')
		}
		text.WriteString(s.at(i).text)
	}
	return text.String()
}
