package contract

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Source is what one Rust file says about kernels.
type Source struct {
	// Functions lists every function that has a body, in the order of the file.
	Functions  []*Function
	Macros     []*Macro
	Invariants []Invariant
	// Comments, which has those after each token, and Lines are for advice.
	Comments [][]Comment
	Lines    []ClauseLine
}

// Function is a function as the source declares it.
type Function struct {
	// Name is the bare name. In a macro it can be a pattern, such as "$name" or "[<$name _f32>]".
	Name string
	// Header runs from the first word of the declaration, after its attributes, to the body's brace.
	Header kernel.Span
	// ABI is the text after `extern`, such as "ptx-kernel". It is empty without `extern`.
	ABI string
	// Public is set by a plain `pub`, and KernelAttribute by `#[kernel]`. Optional says that this
	// stands in a `cfg_attr`.
	Public, KernelAttribute, Optional bool
	// Contract is nil if no clause stands above the function.
	Contract *Contract
	// Above is its part of the Comments, and HasLines says that `//@` lines stand there too.
	Above    [][]Comment
	HasLines bool
	Setting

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
		if Side(f.extent, line, column) == 0 {
			return f
		}
	}
	return nil
}

// Side is negative for a position before a span, zero within it, and positive after it.
func Side(span kernel.Span, line, column int) int {
	switch {
	case line < span.Line || line == span.Line && column != 0 && column < span.Column:
		return -1
	case line > span.EndLine || line == span.EndLine && column >= span.EndColumn:
		return 1
	}
	return 0
}

// Scan finds the functions, contracts and invariants of a Rust file. Beside the first mistake, it
// returns the functions that it could find, whose contracts may then be incomplete.
func Scan(file, text string) (*Source, error) {
	tokens, err := lexRust(file, text)
	if err != nil {
		return &Source{}, err
	}
	s := scanner{file: file, tokens: tokens, claimed: map[int]bool{}, kernelNames: kernelNames(tokens)}
	for _, t := range tokens {
		s.source.Comments = append(s.source.Comments, t.comments)
	}
	for i := 1; i < len(tokens); {
		i = s.item(i)
	}
	for i, t := range tokens {
		switch {
		case t.kind != clauseToken:
		case !s.claimed[i]:
			s.note(errorAt(t.span(file), "this `//@` line belongs to no function or loop; move it directly above one, or make it a `//` comment"))
		case tokens[i-1].line == t.line:
			s.note(errorAt(t.span(file), "this `//@` comment follows code; put it on a line of its own, above its function or loop"))
		}
	}
	return &s.source, s.mistake
}

type scanner struct {
	file   string
	tokens []token
	source Source
	// claimed holds the indices of the `//@` lines that belong to something.
	claimed map[int]bool
	// regions are those that are open, the outermost first.
	regions     []region
	mistake     error
	kernelNames []string
}

func (s *scanner) note(err error) { s.mistake = cmp.Or(s.mistake, err) }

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
	// kernel is set by `#[kernel]`, and optional by a `cfg_attr` that holds it.
	kernel, optional bool
	declared         []attributeClause
}

// item reads what starts at a token, and returns where to go on.
func (s *scanner) item(start int) int {
	if end, found := s.matcher(start); found {
		return end
	}
	p := s.preamble(start)
	f := &Function{KernelAttribute: p.kernel || p.optional, Optional: !p.kernel && p.optional}
	keyword := s.qualifiers(p.end, f)
	s.enter(p, keyword)
	if name, found := s.functionName(keyword); found {
		s.note(s.function(f, p, name))
		return name[1]
	}
	if len(p.lines) > 0 && s.startsLoop(p.end) {
		s.note(s.loop(p))
	}
	if keyword > start {
		s.noteKernel(f)
	}
	return max(keyword, start+1)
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
			if marks := s.marksKernel(p.end+2, next.partner); s.at(p.end+2).text == "cfg_attr" {
				p.optional = p.optional || marks
			} else {
				p.kernel = p.kernel || marks
			}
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
	return slices.Contains(s.kernelNames, last)
}

// kernelNames lists the attribute `kernel`, and the names under which the file imports it.
func kernelNames(tokens []token) []string {
	names := []string{"kernel"}
	for i := 2; i < len(tokens); i++ {
		if tokens[i-2].text == "kernel" && tokens[i-1].text == "as" {
			names = append(names, tokens[i].text)
		}
	}
	return names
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

// functionName gives the range of tokens that names a function, if one starts at keyword.
func (s *scanner) functionName(keyword int) (name [2]int, found bool) {
	first, last := keyword+1, keyword+1
	switch t := s.at(first); {
	case s.at(keyword).text != "fn":
		return name, false
	case t.text == "[": // paste's `[<a b>]`
		last = t.partner
	case t.text == "$" && s.at(first+1).text == "{": // `${concat(a, b)}`
		last = s.at(first + 1).partner
	case t.kind != wordToken:
		return name, false
	}
	return [2]int{first, last + 1}, true
}

func (s *scanner) function(f *Function, p preamble, name [2]int) error {
	f.Name, f.Setting = plainName(s.textOf(name)), s.setting()
	clauses, err := s.clauses(p.lines)
	body, found := s.body(name[1], f.InMacro)
	if !found {
		s.noteKernel(f)
		if len(clauses) > 0 {
			return errorAt(clauses[0].span, "`%s` has no body here; move the contract above its definition", f.Name)
		}
		return err
	}
	if len(clauses)+len(p.declared) > 0 {
		f.Contract = &Contract{}
	}
	f.Header = between(s.file, s.at(p.end), s.at(body))
	f.extent = between(s.file, s.at(p.start), s.at(max(body, s.at(body).partner)))
	s.source.Functions = append(s.source.Functions, f)
	s.noteKernel(f)
	f.Above, f.HasLines = s.source.Comments[p.start-1:p.end], len(p.lines) > 0
	for _, c := range clauses {
		if mistake := f.Contract.add(c.word, c.text, c.span); mistake != nil {
			return cmp.Or(err, c.explain(mistake))
		}
	}
	for _, c := range p.declared {
		err = cmp.Or(err, f.Contract.add(requiresWord, c.text, c.span))
	}
	return err
}

// body finds the brace that opens a function's body. One between angle brackets holds a constant.
func (s *scanner) body(from int, inMacro bool) (int, bool) {
	angles := 0
	for i := from; i < len(s.tokens); i = max(i, s.at(i).partner) + 1 {
		if inMacro && angles == 0 && s.isBodyVariable(i) {
			return i, true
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

// isBodyVariable reports whether a token is a macro's `$body`: no part of a header follows it.
func (s *scanner) isBodyVariable(i int) bool {
	t, next := s.at(i), s.at(i+1)
	follows := next.kind == clauseToken || slices.Contains([]string{"}", ")", "]", "#", "pub", "unsafe", "fn", "extern"}, next.text)
	return len(t.text) > 1 && t.text[0] == '$' && follows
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
		if c.word != invariantWord && c.word != decreasesWord {
			return errorAt(c.span, "`%s` stands above a loop; move it above the function, or write `invariant` or `decreases`", c.word)
		}
		condition, err := parseCondition(c.text, c.span)
		if err != nil {
			return c.explain(err)
		}
		s.source.Invariants = append(s.source.Invariants, Invariant{Condition: condition, LoopLine: s.at(p.end).line, IsRank: c.word == decreasesWord})
	}
	return nil
}
