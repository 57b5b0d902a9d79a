package ptx

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2"

	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

// Module is a whole PTX file, as a compiler emits it. [ParseModule] reads the form of every
// instruction, and leaves the rest to [Function.Decode].
type Module struct {
	// Functions lists those that have a body.
	Functions []*Function
	// Target is the number of its architecture, such as 70, or zero if it names none.
	Target int
	// Version is that of the ISA, such as 81 for 8.1, and AddressSize is 32 unless the file says 64.
	Version, AddressSize int
	// Variables has those outside functions, but for any that this package cannot read.
	Variables []Variable
	// Files has the source files by their numbers, and Sections the text of the debug information by its names.
	Files    map[int]string
	Sections map[string]string
	// NoReturn holds the functions that are declared never to return.
	NoReturn map[string]bool
}

// Function is a kernel or a device function.
type Function struct {
	Name                string
	Entry               bool
	Results, Parameters []Parameter
	Body                []Statement
	// Labels gives the position in Body of the statement after each label.
	Labels map[string]int
	// Targets gives the labels of each `.branchtargets` list, by the list's own label.
	Targets map[string][]string
	// Line is that of its header, and Directives has the numbers after each directive there, such as ".reqntid".
	Line       int
	Directives map[string][]int

	header *headerSyntax
	items  []*itemSyntax
}

// Parameter is a `.param` or a `.reg` of Size bytes in a function's header.
type Parameter struct {
	Name string
	Size int
}

// Statement is an instruction as it is written.
type Statement struct {
	Line int
	Text string
	// Guard is the predicate register under which it runs, perhaps after a `!`, or empty.
	Guard     string
	Opcode    string
	Modifiers []string
	Arguments []Argument
}

// Argument is an operand: one name or number, or several in braces, in parentheses or around a `|`.
// An address in brackets is its base and then its offset, if it has one.
type Argument struct {
	Parts     []string
	IsAddress bool
	// IsList is set for braces and parentheses.
	IsList bool
}

// SyntaxError is a malformed module.
type SyntaxError struct {
	File   string
	Line   int
	Reason string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("%s:%d: malformed PTX: %s", e.File, e.Line, e.Reason)
}

// ParseModule reads a PTX file. Its error is a [*SyntaxError].
func ParseModule(file string, saved []byte) (*Module, error) {
	text := strings.ReplaceAll(textfile.Decode(saved), "\r\n", "\n")
	syntax, err := parser.ParseString(file, text)
	if failure, ok := errors.AsType[participle.Error](err); ok {
		return nil, &SyntaxError{file, failure.Position().Line, failure.Message()}
	} else if err != nil {
		return nil, &SyntaxError{file, 1, err.Error()}
	}
	if len(syntax.Items) == 0 || !strings.HasPrefix(syntax.Items[0].Mark, ".version") {
		return nil, &SyntaxError{file, 1, "a module starts with `.version`"}
	}
	r := moduleReader{module: &Module{AddressSize: 32, Files: map[int]string{}, Sections: map[string]string{}, NoReturn: map[string]bool{}}, text: text, globals: newResolver(0)}
	for _, item := range syntax.Items {
		if reason := r.read(item); reason != "" {
			return nil, &SyntaxError{file, item.Pos.Line, reason}
		}
	}
	if r.depth > 0 {
		return nil, &SyntaxError{file, syntax.Items[len(syntax.Items)-1].Pos.Line, "the body of " + r.function.Name + " does not end"}
	}
	r.module.Variables = r.globals.variables
	return r.module, nil
}

type moduleReader struct {
	module   *Module
	text     string
	function *Function
	globals  *resolver
	depth    int
	label    string // the latest
}

// read returns what is wrong with an item, if anything.
func (r *moduleReader) read(item *itemSyntax) string {
	if r.depth > 0 {
		r.function.items = append(r.function.items, item)
	}
	inBody := item.Instruction != nil || item.Targets != nil || item.Mark == "{" || item.Mark == "}"
	switch {
	case inBody && r.depth == 0:
		return "this belongs inside a function"
	case item.Header != nil && r.depth > 0:
		return "the body of " + r.function.Name + " does not end"
	case item.Header != nil:
		r.header(item.Header, item.Pos.Line)
	case item.Mark == "{":
		r.depth++
	case item.Mark == "}":
		r.depth--
	case item.Label != "" && r.depth > 0: // any other marks debug information
		r.label = strings.TrimRight(item.Label, ": \t\r\n")
		if _, repeated := r.function.Labels[r.label]; repeated {
			r.function.Labels[r.label] = Ambiguous
		} else {
			r.function.Labels[r.label] = len(r.function.Body)
		}
	case item.Targets != nil:
		r.function.Targets[r.label] = item.Targets
	case item.Instruction != nil:
		r.function.Body = append(r.function.Body, r.statement(item))
	case item.Declaration != nil && r.depth == 0:
		_ = r.globals.declaration(item.Declaration) // its name stays undeclared, so code that uses it is refused
	case len(item.Mark) > 1:
		r.directive(item.Mark)
	}
	return ""
}

func (r *moduleReader) header(h *headerSyntax, line int) {
	if slices.Contains(h.Directives, ".noreturn") {
		r.module.NoReturn[h.Name] = true
	}
	if !h.Defined {
		return
	}
	r.function = &Function{
		Name: h.Name, Entry: strings.HasSuffix(h.Kind, "entry"), Results: parameters(h.Results), Parameters: parameters(h.Parameters),
		Labels: map[string]int{}, Targets: map[string][]string{}, Line: line, Directives: map[string][]int{}, header: h,
	}
	directive := ""
	for _, word := range h.Directives {
		if number, err := parseOffset(word); err == nil {
			r.function.Directives[directive] = append(r.function.Directives[directive], number)
		} else {
			directive, r.function.Directives[word] = word, nil
		}
	}
	r.module.Functions, r.depth = append(r.module.Functions, r.function), 1
}

// directive reads one that ends with its line. A form that it does not know changes nothing.
func (r *moduleReader) directive(text string) {
	m, word := r.module, strings.Fields(text)[0]
	switch rest := strings.TrimSpace(text[len(word):]); word {
	case ".target":
		_, _ = fmt.Sscanf(rest, "sm_%d", &m.Target)
	case ".address_size":
		_, _ = fmt.Sscanf(rest, "%d", &m.AddressSize)
	case ".version":
		_, _ = fmt.Sscanf(strings.Replace(rest, ".", "", 1), "%d", &m.Version)
	case ".file":
		var number int
		var first, second string
		_, _ = fmt.Sscanf(rest, "%d %q %q", &number, &first, &second) // LLVM may give a folder and a name
		if m.Files[number] = first; second != "" {
			m.Files[number] = filepath.Join(first, second)
		}
	case ".section":
		name, body, _ := strings.Cut(strings.TrimSuffix(rest, "}"), "{")
		m.Sections[strings.TrimSpace(name)] += body
	}
}

// Ambiguous is the position of a label that several scopes of one function declare.
const Ambiguous = -1

func (r *moduleReader) statement(item *itemSyntax) Statement {
	in := item.Instruction
	words := strings.Split(in.Opcode, ".")
	s := Statement{Line: item.Pos.Line, Text: oneLine(r.text[item.Pos.Offset:in.EndPos.Offset]), Guard: in.Guard.String(), Opcode: words[0], Modifiers: words[1:]}
	for _, operand := range in.Operands {
		parts := []string{operand.Scalar.String(), operand.Offset}
		further := slices.Concat(operand.Vector, operand.List)
		if at := operand.Address; at != nil {
			parts, further = []string{at.Base.String(), at.Offset}, at.Rest
		}
		for _, part := range further {
			parts = append(parts, part.String())
		}
		parts = slices.DeleteFunc(append(parts, operand.Paired.String()), func(part string) bool { return part == "" })
		s.Arguments = append(s.Arguments, Argument{parts, operand.Address != nil, operand.IsList || operand.Vector != nil})
	}
	return s
}

func (s *scalarSyntax) String() string {
	switch {
	case s == nil:
		return ""
	case s.Negated:
		return "!" + s.Name + s.Number
	default:
		return s.Name + s.Number
	}
}

func parameters(all []*parameterSyntax) []Parameter {
	var read []Parameter
	for _, p := range all {
		size := 0
		for _, attribute := range p.Attributes {
			if ty, ok := templateType(attribute[1:]); ok {
				size = ty.Bits / 8
			}
		}
		if length, err := strconv.Atoi(p.Length); err == nil {
			size *= length
		}
		read = append(read, Parameter{p.Name, size})
	}
	return read
}

// TypeNamed reads a modifier such as "u32" or "pred" as a type.
func TypeNamed(name string) (Type, bool) { return parseType(name) }
