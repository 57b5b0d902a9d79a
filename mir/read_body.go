package mir

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// bodyReader parses one item.
type bodyReader struct {
	cursor
	body *Body
	open []int // the scopes whose braces are open

	blocksUsed   int // one more than the highest target of a jump
	farthestJump int // the line of that jump
}

func parseBody(item *Item) (*Body, error) {
	r := &bodyReader{cursor: item.source, body: &Body{Item: item, Scopes: []Scope{{Parent: -1}}}, open: []int{0}}
	r.next()
	if err := r.read(item); err != nil {
		var syntax *SyntaxError
		if errors.As(err, &syntax) {
			return nil, syntax
		}
		return nil, r.errorf("%v", err)
	}
	return r.body, nil
}

func (r *bodyReader) read(item *Item) error {
	if strings.HasSuffix(item.signature, ";") {
		return r.oneLineConst(item.signature)
	}
	if item.Kind == ItemFn {
		if err := r.parameters(item.signature); err != nil {
			return err
		}
	}
	for {
		line, ok := r.next()
		if !ok || line == "}" {
			return r.finish()
		}
		if err := r.readLine(strings.TrimSpace(line)); err != nil {
			return err
		}
	}
}

func (r *bodyReader) oneLineConst(signature string) error {
	typeText, value, ok := strings.Cut(signature[len(": "):len(signature)-1], " = const ")
	if !ok {
		return fmt.Errorf("expected a constant's value in %s", excerpt(signature))
	}
	if err := r.declare(0, typeText, Local{Mutable: true}); err != nil {
		return err
	}
	site := Site{DumpLine: r.line}
	assign, err := r.statement(codeLine{text: "_0 = const " + value, site: site})
	r.body.Blocks = []Block{{
		Statements: []Statement{assign},
		Terminator: Terminator{Kind: &Return{}, Text: "return", Site: site},
	}}
	return err
}

func (r *bodyReader) parameters(signature string) error {
	end := closing(signature, '(', ')')
	if end < 0 {
		return errors.New("the parameter list does not end")
	}
	rest, more := strings.CutPrefix(signature[1:end], "_1: ")
	if !more && rest != "" {
		return fmt.Errorf("expected parameter _1, found %s", excerpt(rest))
	}
	for more {
		r.body.ArgCount++
		var typeText string
		typeText, rest, more = strings.Cut(rest, fmt.Sprintf(", _%d: ", r.body.ArgCount+1))
		if err := r.declare(r.body.ArgCount, typeText, Local{}); err != nil {
			return err
		}
	}
	return nil
}

var (
	letLine   = regexp.MustCompile(`^let (mut )?_(\d{1,9}): `)
	scopeLine = regexp.MustCompile(`^scope (\d{1,9})(?: \(inlined (?:#\[track_caller\] )?(.*?)\))? \{(?: +//(?: at (.*))?)?$`)
	blockLine = regexp.MustCompile(`^bb(\d{1,9})( \(cleanup\))?: \{$`)
)

func (r *bodyReader) readLine(line string) error {
	switch {
	case line == "" || strings.HasPrefix(line, "//"):
		return nil
	case line == "}" && len(r.open) > 1:
		r.open = r.open[:len(r.open)-1]
		return nil
	case strings.HasPrefix(line, "debug "):
		return r.variable(line)
	}
	if m := letLine.FindStringSubmatch(line); m != nil {
		code, err := r.split(line[len(m[0]):])
		if err != nil {
			return err
		}
		code.site.Scope = r.open[len(r.open)-1]
		return r.declare(atoi(m[2]), code.text, Local{Mutable: m[1] != "", Site: code.site})
	}
	if m := scopeLine.FindStringSubmatch(line); m != nil {
		return r.scope(atoi(m[1]), Scope{Parent: r.open[len(r.open)-1], Inlined: m[2], CallSite: ParseSpan(m[3])})
	}
	if m := blockLine.FindStringSubmatch(line); m != nil && atoi(m[1]) == len(r.body.Blocks) {
		return r.block(m[2] != "")
	}
	return fmt.Errorf("expected a declaration or bb%d, found %s", len(r.body.Blocks), excerpt(line))
}

// atoi reads digits that a pattern has already matched.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// grown extends a table to hold index n. Each entry takes at least a byte of the dump.
func grown[T any](table []T, n, limit int) ([]T, error) {
	if n > limit {
		return nil, fmt.Errorf("number %d is out of range", n)
	}
	return append(table, make([]T, max(n+1-len(table), 0))...), nil
}

func (r *bodyReader) declare(n int, typeText string, local Local) (err error) {
	if local.Type, err = r.body.Item.Dump.typeOf(typeText); err != nil {
		return err
	}
	if r.body.Locals, err = grown(r.body.Locals, n, len(r.text)); err != nil {
		return err
	}
	if r.body.Locals[n].Type != nil {
		return fmt.Errorf("_%d is declared twice", n)
	}
	r.body.Locals[n] = local
	return nil
}

func (r *bodyReader) scope(n int, scope Scope) (err error) {
	if n <= scope.Parent {
		return fmt.Errorf("scope %d lies inside scope %d", n, scope.Parent)
	}
	if r.body.Scopes, err = grown(r.body.Scopes, n, len(r.text)); err != nil {
		return err
	}
	r.body.Scopes[n] = scope
	r.open = append(r.open, n)
	return nil
}

func (r *bodyReader) variable(line string) error {
	code, err := r.split(line[len("debug "):])
	if err != nil {
		return err
	}
	name, value, ok := strings.Cut(code.text, " => ")
	if !ok {
		return fmt.Errorf("expected => in %s", excerpt(line))
	}
	v := Var{Name: strings.TrimLeft(name, "(*"), Site: code.site}
	v.Scope = r.open[len(r.open)-1]
	if end := strings.IndexAny(v.Name, ": "); end >= 0 { // one fragment of a variable
		v.Name = v.Name[:end]
	} else if node, err := varGrammar(value); err == nil {
		lines := &lineReader{dump: r.body.Item.Dump}
		if v.Place = lines.optionalPlace(node.Place); v.Place == nil {
			v.Value = lines.operand(node.Value)
		}
	}
	r.body.Vars = append(r.body.Vars, v)
	return nil
}

func (r *bodyReader) finish() error {
	if len(r.body.Blocks) == 0 || len(r.body.Locals) == 0 {
		return fmt.Errorf("%s has no blocks, or no result", r.body.Item.Name)
	}
	for n, local := range r.body.Locals {
		if local.Type == nil {
			return r.errorAt(r.body.Item.Line, "_%d is not declared", n)
		}
	}
	for _, v := range r.body.Vars {
		if v.Place != nil && v.Place.Local >= len(r.body.Locals) {
			return r.errorAt(v.DumpLine, "_%d is not declared", v.Place.Local)
		}
	}
	if r.blocksUsed > len(r.body.Blocks) {
		return r.errorAt(r.farthestJump, "bb%d does not exist", r.blocksUsed-1)
	}
	return nil
}

// ParseSpan reads FILE:L:C: L:C. It returns the zero Span for anything else.
func ParseSpan(text string) Span {
	if strings.HasSuffix(text, ")") { // a macro context, as in (#4)
		text = text[:max(strings.LastIndex(text, " (#"), 0)]
	}
	var numbers [4]int
	for i := 3; i >= 0; i-- {
		colon := strings.LastIndexByte(text, ':')
		n, ok := numbered(strings.TrimSpace(text[colon+1:]), "")
		if colon < 0 || !ok {
			return Span{}
		}
		numbers[i], text = n, text[:colon]
	}
	return Span{File: text, Line: numbers[0], Col: numbers[1], EndLine: numbers[2], EndCol: numbers[3]}
}
