package contract

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/kernel"
)

// Source is what one Rust file says about kernels.
type Source struct {
	// Functions lists every function that has a body, in the order of the file.
	Functions  []*Function
	Invariants []Invariant
}

// Function is a function as the source declares it.
type Function struct {
	// Name is the bare name. In a macro's definition it can be a metavariable: "$name".
	Name string
	// Header runs from the first word of the declaration, after its attributes, to the body's brace.
	Header kernel.Span
	// ABI is the text after `extern`, such as "ptx-kernel". It is empty without `extern`.
	ABI string
	// Public is set by a plain `pub`, and KernelAttribute by `#[kernel]`.
	Public, KernelAttribute bool
	// Contract is nil if no clause stands above the function.
	Contract *Contract

	extent kernel.Span
}

// IsKernel reports whether the ABI, an attribute or a contract makes the function a kernel.
func (f *Function) IsKernel() bool {
	return f.ABI == "ptx-kernel" || f.ABI == "gpu-kernel" || f.KernelAttribute || f.Contract != nil
}

// FunctionAt returns the innermost function whose attributes, header or body hold a position, or
// nil. Column 0 stands for any column.
func (s *Source) FunctionAt(line, column int) *Function {
	for _, f := range slices.Backward(s.Functions) {
		e := f.extent
		before := line < e.Line || line == e.Line && column != 0 && column < e.Column
		after := line > e.EndLine || line == e.EndLine && column >= e.EndColumn
		if !before && !after {
			return f
		}
	}
	return nil
}

// Scan finds the functions, contracts and invariants of a Rust file.
func Scan(file, text string) (*Source, error) {
	tokens, err := lexRust(file, text)
	if err != nil {
		return nil, err
	}
	s := scanner{file: file, tokens: tokens, claimed: map[int]bool{}}
	for i := 0; i < len(tokens); {
		if i, err = s.item(i); err != nil {
			return nil, err
		}
	}
	for i, t := range tokens {
		switch {
		case t.kind != clauseToken:
		case !s.claimed[i]:
			return nil, errorAt(t.span(file), "this `//@` line belongs to no function or loop; move it directly above one, or make it a `//` comment")
		case i > 0 && tokens[i-1].line == t.line:
			return nil, errorAt(t.span(file), "this `//@` comment follows code; put it on a line of its own, above its function or loop")
		}
	}
	return &s.source, nil
}

type scanner struct {
	file   string
	tokens []token
	source Source
	// claimed holds the indices of the `//@` lines that belong to something.
	claimed map[int]bool
}

func (s *scanner) at(i int) token {
	if i < len(s.tokens) {
		return s.tokens[i]
	}
	return token{}
}

// preamble is the attributes and `//@` lines in front of something, as indices of tokens.
type preamble struct {
	start, end int
	lines      []int
	kernel     bool
	declared   []attributeClause
}

// item reads what starts at a token, and returns where to go on.
func (s *scanner) item(start int) (int, error) {
	p := s.preamble(start)
	f := &Function{KernelAttribute: p.kernel}
	keyword := s.qualifiers(p.end, f)
	if s.at(keyword).text == "fn" && s.at(keyword+1).kind == wordToken {
		return keyword + 2, s.function(f, p, keyword+1)
	}
	next := max(keyword, start+1)
	if len(p.lines) > 0 && s.startsLoop(p.end) {
		return next, s.loop(p)
	}
	return next, nil
}

func (s *scanner) preamble(start int) preamble {
	p := preamble{start: start, end: start}
	for {
		t, next := s.at(p.end), s.at(p.end+1)
		switch {
		case t.kind == clauseToken:
			p.lines = append(p.lines, p.end)
			p.end++
		case t.text == "#" && next.text == "[":
			p.kernel = p.kernel || s.marksKernel(p.end+2, next.partner)
			p.declared = append(p.declared, s.launchContract(p.end+2, next.partner)...)
			p.end = next.partner + 1
		case t.text == "$" && next.text == "(" && s.at(p.end+2).text == "#":
			p.end = next.partner + 2 // a macro's `$(#[$attribute])*`
		default:
			return p
		}
	}
}

// marksKernel reports whether the attribute between two tokens is `kernel`, under any path or condition.
func (s *scanner) marksKernel(from, to int) bool {
	if open := s.at(from + 1); s.at(from).text == "cfg_attr" && open.text == "(" {
		for i := from + 2; i < open.partner; i = max(i, s.at(i).partner) + 1 {
			if s.at(i).text == "," && s.marksKernel(i+1, open.partner) {
				return true
			}
		}
		return false
	}
	last := ""
	for i := from; i < to && (s.at(i).kind == wordToken || s.at(i).text == ":"); i++ {
		last = s.at(i).text
	}
	return last == "kernel"
}

var plainQualifiers = []string{"default", "const", "async", "unsafe", "safe"}

// qualifiers records the words that can precede `fn`, and returns the index after them.
func (s *scanner) qualifiers(i int, f *Function) int {
	for ; ; i++ {
		t, next := s.at(i), s.at(i+1)
		switch {
		case t.text == "pub" && next.text == "(":
			i = next.partner
		case t.text == "pub":
			f.Public = true
		case t.text == "extern" && next.kind == literalToken:
			f.ABI = strings.Trim(strings.TrimPrefix(next.text, "r"), `#"`)
			i++
		case t.text == "extern":
			f.ABI = "C"
		case len(t.text) > 1 && t.text[0] == '$': // a macro's `$vis`
		case !slices.Contains(plainQualifiers, t.text):
			return i
		}
	}
}

func (s *scanner) function(f *Function, p preamble, name int) error {
	f.Name = plainName(s.at(name).text)
	clauses, err := s.clauses(p.lines)
	if err != nil {
		return err
	}
	body, found := s.body(name)
	if !found {
		if len(clauses) > 0 {
			return errorAt(clauses[0].span, "`%s` has no body here; move the contract above its definition", f.Name)
		}
		return nil
	}
	if len(clauses)+len(p.declared) > 0 {
		f.Contract = &Contract{}
	}
	for _, c := range clauses {
		if err := f.Contract.add(c.word, c.text, c.span); err != nil {
			return c.explain(err)
		}
	}
	for _, c := range p.declared {
		if err := f.Contract.add(requiresWord, c.text, c.span); err != nil {
			return err
		}
	}
	f.Header = between(s.file, s.at(p.end), s.at(body))
	f.extent = between(s.file, s.at(p.start), s.at(max(body, s.at(body).partner)))
	s.source.Functions = append(s.source.Functions, f)
	return nil
}

// body finds the brace that opens a function's body. One between angle brackets holds a constant.
func (s *scanner) body(name int) (int, bool) {
	angles := 0
	for i := name; i < len(s.tokens); i = max(i, s.at(i).partner) + 1 {
		if strings.HasPrefix(s.at(i).text, "$") && strings.HasPrefix(s.at(name).text, "$") && s.at(i+1).text == "}" {
			return i, true // a macro's `$body`
		}
		switch s.at(i).text {
		case "<":
			angles++
		case ">":
			angles--
		case ";", ")", "]", "}":
			return 0, false
		case "{":
			if angles == 0 {
				return i, true
			}
		}
	}
	return 0, false
}

// startsLoop reports whether the line of a token has a loop's keyword before any block.
func (s *scanner) startsLoop(first int) bool {
	for i := first; s.at(i).line == s.at(first).line; i++ {
		switch t := s.at(i); {
		case t.text == "loop" || t.text == "while" || t.text == "for":
			return true
		case t.kind == endToken || t.text == "impl" || t.text == "{" || t.text == "}" || t.text == ";":
			return false
		}
	}
	return false
}

func (s *scanner) loop(p preamble) error {
	clauses, err := s.clauses(p.lines)
	if err != nil {
		return err
	}
	for _, c := range clauses {
		if c.word != invariantWord {
			return errorAt(c.span, "`%s` stands above a loop; move it above the function, or write `invariant`", c.word)
		}
		condition, err := parseCondition(c.text, c.span)
		if err != nil {
			return c.explain(err)
		}
		s.source.Invariants = append(s.source.Invariants, Invariant{Condition: condition, LoopLine: s.at(p.end).line})
	}
	return nil
}
