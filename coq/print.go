package coq

import (
	"fmt"
	"strings"
)

const (
	// definitionCost is about how many nodes Coq reads in the time that one more definition takes.
	definitionCost = 24
	// deepestNesting is how many shared terms may nest before one gets a definition.
	deepestNesting = 64
	// largestUnary is the largest nat written as a literal, which Coq expands as it reads.
	largestUnary = 1000
)

var numberTypes = [...]string{"Z", "positive", "nat"}

// Name is the numeral's name in a [File]: z5, zm5 for minus five, p5 or n5.
func (n Number) Name() string {
	return [...]string{"z", "p", "n"}[n.Kind] + strings.Replace(n.Value.String(), "-", "m", 1)
}

// Definition is the sentence that gives the numeral its [Number.Name].
func (n Number) Definition() string {
	return fmt.Sprintf("Definition %s : %s := %s.", n.Name(), numberTypes[n.Kind], n.literal())
}

func (n Number) literal() string {
	switch {
	case n.Value.Sign() < 0:
		return fmt.Sprintf("(%s)%%%s", n.Value, numberTypes[n.Kind])
	case n.Kind == KindNat && n.Value.Int64() > largestUnary:
		return fmt.Sprintf("(Z.to_nat %s%%Z)", n.Value)
	default:
		return fmt.Sprintf("%s%%%s", n.Value, numberTypes[n.Kind])
	}
}

// sharedTerm is what a printer knows of one key.
type sharedTerm struct {
	body     Term
	uses     int
	measured bool
	extent   extent
	named    bool
	name     string // empty until its definition is printed
}

// extent is a term's number of nodes and its depth in shared terms, with named ones as leaves.
type extent struct{ size, depth int }

type printer struct {
	out        strings.Builder
	standalone bool
	predefined func(Number) bool
	numbers    map[string]bool
	shared     map[any]*sharedTerm
	names      int
}

func newPrinter(predefined func(Number) bool) *printer {
	return &printer{predefined: predefined, numbers: map[string]bool{}, shared: map[any]*sharedTerm{}}
}

func children(term Term) []Term {
	switch t := term.(type) {
	case application:
		return t.arguments
	case list:
		return t.elements
	case tuple:
		return t
	case commented:
		return []Term{t.term}
	default:
		return nil
	}
}

// count builds each shared term once, and counts the places that refer to it.
func (p *printer) count(term Term) {
	if t, ok := term.(Shared); ok {
		if p.shared[t.Key] == nil {
			p.shared[t.Key] = &sharedTerm{body: t.Build()}
			p.count(p.shared[t.Key].body)
		}
		p.shared[t.Key].uses++
	}
	for _, child := range children(term) {
		p.count(child)
	}
}

// measure also decides which shared terms get a name.
func (p *printer) measure(term Term) extent {
	t, ok := term.(Shared)
	if !ok {
		total := extent{size: 1}
		for _, child := range children(term) {
			part := p.measure(child)
			total = extent{total.size + part.size, max(total.depth, part.depth)}
		}
		return total
	}
	s := p.shared[t.Key]
	if !s.measured {
		s.measured, s.extent = true, p.measure(s.body)
		s.extent.depth++
		if (s.uses-1)*(s.extent.size-1) > definitionCost || s.extent.depth > deepestNesting {
			s.named, s.extent = true, extent{size: 1}
		}
	}
	return s.extent
}

// text returns a term's text, after writing the definitions that it needs to p.out.
func (p *printer) text(term Term) string {
	var line strings.Builder
	p.write(&line, term, false, "\n")
	return line.String()
}

// write prints a term, in parentheses if it is an application used as an argument.
func (p *printer) write(line *strings.Builder, term Term, argument bool, newline string) {
	switch t := term.(type) {
	case Ident:
		line.WriteString(string(t))
	case Number:
		line.WriteString(p.number(t))
	case Shared:
		p.write(line, p.resolve(t), argument, newline)
	case application:
		parts := append([]Term{t.function}, t.arguments...)
		if argument {
			p.sequence(line, "(", " ", ")", parts, true, newline)
		} else {
			p.sequence(line, "", " ", "", parts, true, newline)
		}
	case tuple:
		p.sequence(line, "(", ", ", ")", t, false, newline)
	case list:
		if inner := newline + "  "; t.tall && len(t.elements) > 0 {
			p.sequence(line, "["+inner, ";"+inner, newline+"]", t.elements, false, inner)
		} else {
			p.sequence(line, "[", "; ", "]", t.elements, false, newline)
		}
	case commented:
		if t.text != "" && t.above {
			line.WriteString(comment(t.text) + newline)
		}
		p.write(line, t.term, argument, newline)
		if t.text != "" && !t.above {
			line.WriteString(" " + comment(t.text))
		}
	default:
		panic(fmt.Sprintf("coq: cannot print %#v", term))
	}
}

func (p *printer) sequence(line *strings.Builder, open, separator, end string, terms []Term, arguments bool, newline string) {
	line.WriteString(open)
	for i, term := range terms {
		if i > 0 {
			line.WriteString(separator)
		}
		p.write(line, term, arguments, newline)
	}
	line.WriteString(end)
}

func (p *printer) number(n Number) string {
	if p.standalone {
		return n.literal()
	}
	name := n.Name()
	if !p.numbers[name] && (p.predefined == nil || !p.predefined(n)) {
		p.out.WriteString(n.Definition() + "\n")
	}
	p.numbers[name] = true
	return name
}

// resolve returns a shared term's name if it gets one, and else its body.
func (p *printer) resolve(t Shared) Term {
	if p.standalone {
		return t.Build()
	}
	p.measure(t)
	s := p.shared[t.Key]
	if !s.named {
		return s.body
	}
	if s.name == "" {
		body := p.text(s.body)
		p.names++
		s.name = fmt.Sprintf("%s_%d", t.Type[strings.LastIndex(string(t.Type), ".")+1:], p.names)
		fmt.Fprintf(&p.out, "Definition %s : %s := %s.\n", s.name, t.Type, body)
	}
	return Ident(s.name)
}
