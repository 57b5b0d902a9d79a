package mir

import (
	"errors"
	"fmt"
	"strings"
	"sync"
)

// codeLine is a line that ends in a semicolon, without it and its comment.
type codeLine struct {
	text  string
	site  Site
	notes []string
}

// split separates a line's code from the comment that holds its scope and span.
// It searches from the right, since a string in the code can hold anything.
func (r *bodyReader) split(line string) (codeLine, error) {
	site := Site{DumpLine: r.line}
	if comment := strings.LastIndex(line, " // "); comment >= 0 && !strings.HasSuffix(line, ";") {
		_, where, _ := strings.Cut(line[comment:], "scope ")
		scope, span, _ := strings.Cut(where, " at ")
		site.Scope, _ = numbered(scope, "")
		site.Span = ParseSpan(span)
		line = strings.TrimRight(line[:comment], " ")
	}
	text, ok := strings.CutSuffix(line, ";")
	if !ok {
		return codeLine{}, fmt.Errorf("expected a semicolon after %s", excerpt(line))
	}
	return codeLine{text: text, site: site}, nil
}

func (r *bodyReader) block(cleanup bool) error {
	lines, err := r.blockLines()
	if err != nil {
		return err
	}
	if len(lines) == 0 {
		return errors.New("a block has no terminator")
	}
	last := len(lines) - 1
	block := Block{Cleanup: cleanup, Statements: make([]Statement, last)}
	for i, line := range lines[:last] {
		if block.Statements[i], err = r.statement(line); err != nil {
			return err
		}
	}
	if block.Terminator, err = r.terminator(lines[last]); err != nil {
		return err
	}
	r.body.Blocks = append(r.body.Blocks, block)
	return nil
}

// blockLines reads up to the brace that closes a block.
func (r *bodyReader) blockLines() ([]codeLine, error) {
	var lines []codeLine
	for {
		raw, ok := r.next()
		line := strings.TrimSpace(raw)
		switch {
		case !ok || raw == "}":
			return nil, errors.New("a block does not end")
		case line == "}":
			return lines, nil
		case strings.HasPrefix(line, "// + const_: ") && len(lines) > 0:
			lines[len(lines)-1].notes = append(lines[len(lines)-1].notes, line)
			continue
		case line == "" || strings.HasPrefix(line, "//"):
			continue
		}
		first := r.line
		if strings.HasPrefix(line, asmOpen) {
			line = r.wholeAsm(raw)
		}
		code, err := r.split(line)
		if err != nil {
			return nil, err
		}
		code.site.DumpLine = first
		lines = append(lines, code)
	}
}

// wholeAsm returns the asm! block that starts on the current line. Its template
// can hold any text but a lone brace, so it runs up to the comments that come
// before the end of the basic block.
func (r *bodyReader) wholeAsm(first string) string {
	start := strings.LastIndex(r.text[:r.at], first)
	for ahead := r.cursor; ; {
		line, ok := ahead.next()
		line = strings.TrimSpace(line)
		if !ok || line == "}" {
			return strings.ReplaceAll(strings.TrimSpace(r.text[start:r.at]), "\r\n", "\n")
		}
		if !strings.HasPrefix(line, "//") || strings.Contains(line, `", `) && strings.Contains(line, "options(") {
			r.cursor = ahead
		}
	}
}

// parsed is what a line's text means, whichever body it is in.
type parsed[Kind any] struct {
	kind Kind
	uses uses
	err  error
}

// parseLine parses a line, unless the dump has had the same text before.
func parseLine[Kind any](
	r *bodyReader, seen *sync.Map, line codeLine, parse func(*lineReader, string) (Kind, error), unsupported Kind,
) (parsed[Kind], error) {
	key := line.text + strings.Join(line.notes, "")
	entry, ok := seen.Load(key)
	if !ok {
		lines := &lineReader{dump: r.body.Item.Dump, notes: line.notes}
		kind, err := parse(lines, line.text)
		if errors.Is(err, errUnknown) || (err == nil && lines.unknown) {
			kind, err, lines.uses = unsupported, nil, uses{}
		}
		entry, _ = seen.LoadOrStore(key, parsed[Kind]{kind, lines.uses, err})
	}
	result, _ := entry.(parsed[Kind])
	switch {
	case result.err != nil:
		return result, r.errorAt(line.site.DumpLine, "%v in %s", result.err, excerpt(line.text))
	case result.uses.locals > len(r.body.Locals):
		return result, r.errorAt(line.site.DumpLine, "_%d is not declared", result.uses.locals-1)
	case line.site.Scope >= len(r.body.Scopes):
		return result, r.errorAt(line.site.DumpLine, "scope %d is not declared", line.site.Scope)
	}
	return result, nil
}

func (r *bodyReader) statement(line codeLine) (Statement, error) {
	unsupported := &Unsupported{Text: line.text}
	result, err := parseLine[StatementKind](r, &r.body.Item.Dump.statements, line, (*lineReader).statement, unsupported)
	if err != nil {
		return Statement{}, err
	}
	if assign, ok := result.kind.(*Assign); ok {
		if adt, ok := assign.Value.(*Aggregate); ok && adt.Kind == AggregateAdt {
			result.kind = &Assign{Place: assign.Place, Value: settle(adt, r.body.TypeOf(assign.Place), line.text)}
		}
	}
	return Statement{Kind: result.kind, Text: line.text, Site: line.site}, nil
}

func (r *bodyReader) terminator(line codeLine) (Terminator, error) {
	unsupported := &Unsupported{Text: line.text}
	result, err := parseLine[TerminatorKind](r, &r.body.Item.Dump.terminators, line, (*lineReader).terminator, unsupported)
	if result.uses.blocks > r.blocksUsed {
		r.blocksUsed, r.farthestJump = result.uses.blocks, line.site.DumpLine
	}
	return Terminator{Kind: result.kind, Text: line.text, Site: line.site}, err
}

// typeOf parses a declared type. One that the grammar lacks is kept as text.
func (d *Dump) typeOf(text string) (*Type, error) {
	entry, _ := d.types.Load(text)
	if t, ok := entry.(*Type); ok {
		return t, nil
	}
	t, err := ParseType(text)
	if errors.Is(err, errUnknown) {
		t = otherType(text)
	} else if err != nil {
		return nil, err
	}
	d.types.Store(text, t)
	return t, nil
}
