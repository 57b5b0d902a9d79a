package contract

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Protocol is a hint such as `flag(ready, raised = value == epoch)`.
type Protocol struct {
	// Condition is the whole clause. Its expression names the cells.
	Condition
	rule     kernel.Discipline
	settings map[string]*node
}

type protocolSyntax struct {
	Rule     string           `parser:"@Ident '('"`
	Cells    *chain           `parser:"@@"`
	Settings []*settingSyntax `parser:"(',' @@?)* ')'"`
}

type settingSyntax struct {
	Key   string `parser:"@Ident @('.' Ident)? '='"`
	Value *chain `parser:"@@"`
}

var protocolParser = participle.MustBuild[protocolSyntax](participle.Lexer(expressionLexer), participle.UseLookahead(0))

// The names that settings can use besides the kernel's own.
const (
	valueName = "value"
	cellName  = "cell"
)

var (
	coordinateKeys = []string{"thread.x", "thread.y", "thread.z", "block.x", "block.y", "block.z"}
	counterKeys    = slices.Concat([]string{"start", "draws", "draws_each", "step", "until"}, coordinateKeys)

	rules = map[string]struct {
		discipline kernel.Discipline
		keys       []string
	}{
		"flag":        {kernel.Flag, slices.Concat([]string{"start", "raised"}, coordinateKeys)},
		"spin_lock":   {kernel.SpinLock, []string{"start", "free"}},
		"claim":       {kernel.Claim, []string{"start", "free"}},
		"turns":       {kernel.Turns, slices.Concat([]string{"start"}, coordinateKeys)},
		"ticket_lock": {kernel.TicketLock, counterKeys},
		"counter":     {kernel.Counter, counterKeys},
		"last_one":    {kernel.LastOne, counterKeys},
	}
)

func parseProtocol(text string, span kernel.Span) (Protocol, error) {
	if !strings.Contains(text, "(") {
		return Protocol{}, errorAt(span, "`protocol` takes a kind and its cells, as in `protocol flag(ready)`")
	}
	parsed, b, err := parseWith(protocolParser, text, span)
	if err != nil {
		return Protocol{}, err
	}
	rule, known := rules[parsed.Rule]
	if !known {
		return Protocol{}, errorAt(span, "`%s` is no protocol; write one of %s", parsed.Rule, strings.Join(slices.Sorted(maps.Keys(rules)), ", "))
	}
	p := Protocol{Condition{Text: b.text, Span: span, root: b.chain(parsed.Cells)}, rule.discipline, map[string]*node{}}
	for _, setting := range parsed.Settings {
		switch {
		case !slices.Contains(rule.keys, setting.Key):
			return Protocol{}, errorAt(span, "`%s` has no setting `%s`; its settings are %s", parsed.Rule, setting.Key, strings.Join(rule.keys, ", "))
		case p.settings[setting.Key] != nil:
			return Protocol{}, errorAt(span, "`%s` is set twice; remove one", setting.Key)
		}
		p.settings[setting.Key] = b.chain(setting.Value)
	}
	if p.settings["draws"] != nil && p.settings["draws_each"] != nil {
		return Protocol{}, errorAt(span, "`draws` and `draws_each` bound the same thing; keep one")
	}
	return p, b.check(span)
}

// translate leaves the Allocation zero if the cells have a plain name that the scope lacks, which
// may be that of shared memory.
func (p Protocol) translate(scope Scope) (kernel.Protocol, error) {
	t := newTranslator(protocolWord, p.Condition, scope)
	stated := kernel.Protocol{Rule: p.rule, Offset: term.Zero, Cells: p.root.text, Span: p.Span}
	if _, inScope := scope.Lookup(p.root.word); inScope || p.root.form != nameForm {
		cells, err := t.pointer(p.root)
		if err != nil {
			return stated, t.insist(err)
		}
		stated.Allocation, stated.Offset, stated.Stride = cells.Allocation, cells.Offset, cells.Element.Size
	}
	fields := map[string]**term.Term{
		"start": &stated.Start, "raised": &stated.Test, "free": &stated.Test,
		"draws": &stated.Draws, "draws_each": &stated.DrawsEach, "step": &stated.Step, "until": &stated.Until,
	}
	for i, key := range coordinateKeys {
		fields[key] = &stated.Thread[i]
	}
	for _, key := range slices.Sorted(maps.Keys(p.settings)) {
		var err error
		if *fields[key], err = t.setting(p, key); err != nil {
			return stated, t.insist(err)
		}
	}
	if stated.Step != nil {
		if step, fixed := stated.Step.Small(); !fixed || step < 1 {
			return stated, t.fail("`step` is the most that one draw adds or subtracts; write a positive constant")
		}
	}
	return stated, t.insist(t.finish(nil))
}

func (t *translator) setting(p Protocol, key string) (*term.Term, error) {
	n, isCoordinate := p.settings[key], slices.Contains(coordinateKeys, key)
	isTest := key == "raised" || key == "free"
	if isTest || isCoordinate && p.rule == kernel.Turns {
		defer t.bind(valueName, kernel.CellValue)()
	}
	if isCoordinate {
		defer t.bind(cellName, kernel.CellIndex)()
	}
	if isTest {
		return t.condition(n)
	}
	return t.integer(n)
}

// insist makes a mistake of what no term expresses.
func (t *translator) insist(err error) error {
	if notBuilt, ok := errors.AsType[*NotBuilt](err); ok {
		return t.fail("cannot use `%s %s`: %s", t.keyword, t.source.Text, notBuilt.Reason)
	}
	return err
}
