package bundle

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"github.com/cuq-verifier/cuq/coq"
)

// data is text made of names, numerals, lists and pairs. It has no binder, string or tactic.
const data = `(?:[\w ()\[\];,%'-]|\.[A-Za-z])+`

var (
	// dataDefinition allows only names that the library and Coq's own do not use, so none is shadowed.
	dataDefinition = regexp.MustCompile(`^Definition (?:bb\d+|\w+_\d+|the_\w+) : ` + data + ` := ` + data + `\.$`)
	numeralName    = regexp.MustCompile(`^Definition ([zpn])(m?\d+) `)
)

// sentence is a Coq command without its comments, with single spaces between its words.
type sentence struct {
	text string
	line int
}

func (s sentence) String() string {
	const longest = 70
	if len(s.text) > longest {
		return "`" + strings.ToValidUTF8(s.text[:longest], "") + " ...`"
	}
	return "`" + s.text + "`"
}

func split(source string) ([]sentence, error) {
	if strings.Contains(source, `"`) {
		return nil, errors.New("it holds a string, and cuq writes none")
	}
	code, closed := coq.Uncomment(source)
	if !closed {
		return nil, errors.New("a comment is not closed")
	}
	var sentences []sentence
	var words []string
	start := 0
	for i, line := range strings.Split(code, "\n") {
		for _, word := range strings.Fields(line) {
			if len(words) == 0 {
				start = i + 1
			}
			if words = append(words, word); strings.HasSuffix(word, ".") {
				sentences, words = append(sentences, sentence{strings.Join(words, " "), start}), nil
			}
		}
	}
	if len(words) > 0 {
		sentences = append(sentences, sentence{strings.Join(words, " "), start})
	}
	return sentences, nil
}

// isData reports whether a sentence defines plain data under a name that misleads no reader.
func isData(s sentence) bool {
	name := numeralName.FindStringSubmatch(s.text)
	if name == nil {
		return dataDefinition.MatchString(s.text)
	}
	value, _ := new(big.Int).SetString(strings.Replace(name[2], "m", "-", 1), 10)
	kind := coq.NumberKind(strings.Index("zpn", name[1]))
	return s.text == coq.Number{Kind: kind, Value: value}.Definition()
}

// module is what cuq writes before and after the data in a file.
type module interface {
	NewFile() *coq.File
	State(*coq.File)
}

// statement is the text of a [module]: its imports, and its theorems.
type statement struct{ header, footer string }

// stater words a module for one version of the theories.
type stater func(module) (statement, error)

func stateToday(m module) (statement, error) {
	theorems := &coq.File{}
	m.State(theorems)
	return statement{m.NewFile().String(), theorems.String()}, nil
}

// restate returns a module with cuq's own imports and theorems around the definitions of text.
// It is an error if text says anything else.
func (state stater) restate(file, text string, m module) (string, error) {
	own, err := state(m)
	if err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	found, err := split(text)
	if err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	if found, err = expect(file, found, own.header); err != nil {
		return "", err
	}
	var definitions strings.Builder
	for len(found) > 0 && isData(found[0]) {
		definitions.WriteString(found[0].text + "\n")
		found = found[1:]
	}
	if found, err = expect(file, found, own.footer); err != nil {
		return "", err
	}
	if len(found) > 0 {
		return "", fmt.Errorf("%s:%d: %s is neither plain data nor a theorem that the verdicts call for", file, found[0].line, found[0])
	}
	return own.header + definitions.String() + own.footer, nil
}

// theoremsIn names all that a restated module defines besides its data.
func theoremsIn(restated string) (names []string) {
	sentences, _ := split(restated) // each of its parts has been split before
	for _, s := range sentences {
		if words := strings.Fields(s.text); (words[0] == "Theorem" || words[0] == "Definition") && !isData(s) {
			names = append(names, words[1])
		}
	}
	return names
}

// expect takes the sentences of text off the front of found.
func expect(file string, found []sentence, text string) ([]sentence, error) {
	wanted, err := split(text)
	if err != nil {
		return nil, err
	}
	for _, want := range wanted {
		if len(found) == 0 {
			return nil, fmt.Errorf("%s: it ends where the verdicts call for %s", file, want)
		}
		if found[0].text != want.text {
			return nil, fmt.Errorf("%s:%d: found %s where cuq writes %s", file, found[0].line, found[0], want)
		}
		found = found[1:]
	}
	return found, nil
}
