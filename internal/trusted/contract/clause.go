package contract

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

const (
	requiresWord  = "requires"
	ensuresWord   = "ensures"
	mayAliasWord  = "may_alias"
	allowWord     = "allow"
	invariantWord = "invariant"
	decreasesWord = "decreases"
	protocolWord  = "protocol"
	foreignWord   = "foreign"
)

// ClauseWords are those that start a clause.
var ClauseWords = []string{requiresWord, ensuresWord, mayAliasWord, allowWord, invariantWord, decreasesWord, protocolWord, foreignWord}

// add reads the text after a clause word into the contract.
func (c *Contract) add(word, text string, span kernel.Span) error {
	switch word {
	case mayAliasWord:
		return c.addAlias(text, span)
	case allowWord:
		return c.addAllowance(text, span)
	case foreignWord:
		return c.addForeign(text, span)
	case protocolWord:
		stated, err := parseProtocol(text, span)
		c.Protocols = append(c.Protocols, stated)
		return err
	case invariantWord:
		return errorAt(span, "an `invariant` stands above a function; move it to the line above its loop")
	case decreasesWord:
		return errorAt(span, "a `decreases` stands above a function; move it to the line above its loop")
	}
	condition, err := parseCondition(text, span)
	switch {
	case err != nil:
		return err
	case word == requiresWord:
		c.Requires = append(c.Requires, condition)
	default:
		c.Ensures = append(c.Ensures, condition)
	}
	return nil
}

var parameterPath = regexp.MustCompile(`^[\pL_][\pL\pN_]*(\.[\pL\pN_]+|\[[0-9]+\])*$`)

func (c *Contract) addAlias(text string, span kernel.Span) error {
	names := commaList(plainName(text))
	if len(names) < 2 || slices.ContainsFunc(names, func(name string) bool { return !parameterPath.MatchString(name) }) {
		return errorAt(span, "`may_alias` takes two or more parameters, as in `may_alias src, dst`, not `%s`", strings.TrimSpace(text))
	}
	for i, name := range names[1:] {
		if slices.Contains(names[:i+1], name) {
			return errorAt(span, "`may_alias` names `%s` twice; name different parameters", name)
		}
		c.MayAlias = append(c.MayAlias, Alias{First: names[0], Second: name, Span: span})
	}
	return nil
}

var foreignClause = regexp.MustCompile(`^([\pL_][\pL\pN_]*)\s*:\s*(shared|global)$`)

func (c *Contract) addForeign(text string, span kernel.Span) error {
	text = strings.TrimSpace(plainName(text))
	match := foreignClause.FindStringSubmatch(text)
	if match == nil {
		return errorAt(span, "`foreign` takes a static's name and `shared` or `global`, as in `foreign TILE: shared`, not `%s`", text)
	}
	c.Foreign = append(c.Foreign, Foreign{Name: match[1], Space: match[2], Span: span})
	return nil
}

func (c *Contract) addAllowance(text string, span kernel.Span) error {
	for _, name := range commaList(text) {
		switch name {
		case "early_exit":
			c.EarlyExit = true
		case "shared_ref_writes":
			c.SharedRefWrites = true
		case "ordered_blocks":
			c.OrderedBlocks = true
		case "non_termination":
			c.NonTermination = true
		default:
			return errorAt(span, "cannot allow `%s`; write `early_exit`, `shared_ref_writes`, `ordered_blocks` or `non_termination`", name)
		}
	}
	return nil
}

func commaList(text string) []string {
	items := strings.Split(text, ",")
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	return items
}

// Reads reports whether text is what a clause word takes.
func Reads(word, text string) bool {
	if word == invariantWord || word == decreasesWord {
		word = requiresWord
	}
	return (&Contract{}).add(word, text, lineSpan("", 1)) == nil
}
