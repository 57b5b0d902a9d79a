package contract

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// commentClause is a `//@` line with the lines that continue it.
type commentClause struct {
	word, text string
	span       kernel.Span
	// suspicion is set if a continuation line seems to start with a mistyped clause word.
	suspicion error
}

// explain returns the likeliest cause of a clause's failure to parse.
func (c commentClause) explain(err error) error {
	if c.suspicion != nil {
		return c.suspicion
	}
	return err
}

// clauses claims some `//@` lines, and joins each clause with its continuations.
func (s *scanner) clauses(lines []int) ([]commentClause, error) {
	for _, i := range lines {
		s.claimed[i] = true
	}
	var clauses []commentClause
	for _, i := range lines {
		span := s.at(i).span(s.file)
		text, remark, _ := strings.Cut(strings.TrimPrefix(s.at(i).text, "//@"), "//")
		text = strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(text), ";"))
		word := text[:wordLength(text)]
		switch {
		case strings.HasPrefix(remark, "@"):
			return nil, errorAt(span, "a second `//@` stands on this line; put it on a line of its own")
		case text == "":
		case slices.Contains(ClauseWords, word):
			clauses = append(clauses, commentClause{word: word, text: text[len(word):], span: span})
		case len(clauses) == 0:
			return nil, unknownWord(text, span)
		default:
			last := &clauses[len(clauses)-1]
			last.text += " " + text
			last.span.EndLine, last.span.EndColumn = span.EndLine, span.EndColumn
			if last.suspicion == nil && SimilarClauseWord(word) != "" {
				last.suspicion = unknownWord(text, span)
			}
		}
		if len(clauses) > 0 {
			s.source.Lines = append(s.source.Lines, s.clauseLine(clauses[len(clauses)-1], i))
		}
	}
	return clauses, nil
}

// Comment is an ordinary one, as written.
type Comment struct {
	Text string
	Line int
}

// ClauseLine is a `//@` line, with the text of its clause so far.
type ClauseLine struct {
	Word, Text string
	// After are the comments up to the code, or up to Next, which is the next `//@` line.
	After []Comment
	Next  string
}

func (s *scanner) clauseLine(clause commentClause, i int) ClauseLine {
	line := ClauseLine{Word: clause.word, Text: clause.text, After: s.at(i).comments}
	for s.at(i+1).text == "#" && s.at(i+2).text == "[" {
		i = s.at(i + 2).partner
		line.After = slices.Concat(line.After, s.at(i).comments)
	}
	if s.at(i+1).kind == clauseToken {
		line.Next = s.at(i + 1).text
	}
	return line
}

func unknownWord(line string, span kernel.Span) error {
	word := strings.Fields(line)[0]
	if similar := SimilarClauseWord(word); similar != "" {
		return errorAt(span, "`%s` is no clause word; write `%s`", word, similar)
	}
	return errorAt(span, "`%s` is no clause word; start the line with one of %s", word, strings.Join(ClauseWords, ", "))
}

// SimilarClauseWord is the clause word that a word starts or ends like, at about its length, or "".
func SimilarClauseWord(word string) string {
	const shared, slack = 4, 2
	word = strings.ToLower(word)
	for _, known := range ClauseWords {
		if len(word) < max(shared, len(known)-slack) || len(word) > len(known)+slack {
			continue
		}
		if word[:shared-1] == known[:shared-1] || strings.HasSuffix(word, known[len(known)-shared:]) {
			return known
		}
	}
	return ""
}
