package ptx

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

// Module is a whole PTX file, as a compiler emits it. [ParseModule] reads the form of every
// instruction, and leaves its meaning to the caller.
type Module struct {
	// Functions lists those that have a body.
	Functions []*Function
	// Target is the number of its architecture, such as 70, or zero if it names none.
	Target int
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

var moduleParser = participle.MustBuild[moduleSyntax](participle.UseLookahead(0), participle.Lexer(lexer.MustSimple([]lexer.SimpleRule{
	{Name: "blank", Pattern: `[\s\x00]+|//[^\n]*|/\*(?s:.*?)\*/`},
	{Name: "Line", Pattern: `\.(version|target|address_size|file|loc)\b[^\n]*|\.section\b[^{]*\{[^}]*\}`},
	{Name: "Header", Pattern: `(\.(visible|extern|weak)\s+)*\.(entry|func)\b`},
	{Name: "String", Pattern: `"[^"\n]*"`},
	{Name: "Label", Pattern: `[%A-Za-z_$][\w$]*[ \t]*:(\s|$)`},
	{Name: "Number", Pattern: `-?[0-9][\w.]*`},
	{Name: "Word", Pattern: `!?[%A-Za-z_$][\w$]*(\.\w+(::\w+)*)*`},
	{Name: "Directive", Pattern: `\.\w+(::\w+)*`},
	{Name: "Symbol", Pattern: `[-+@|,;:=<>(){}\[\]]`},
})))

// moduleSyntax is flat, like [templateSyntax].
type moduleSyntax struct {
	Items []*itemSyntax `parser:"@@*"`
}

type itemSyntax struct {
	Pos, EndPos lexer.Position

	Mark        string           `parser:"  @(Line | '{' | '}' | ';')"`
	Header      *headerSyntax    `parser:"| @@"`
	Label       string           `parser:"| @Label"`
	Targets     []string         `parser:"| '.branchtargets' @Word (',' @Word)* ';'"`
	Declaration string           `parser:"| @Directive (~';')* ';'"`
	Operation   *operationSyntax `parser:"| @@ ';'"`
}

type headerSyntax struct {
	Kind       string             `parser:"@Header"`
	Results    []*parameterSyntax `parser:"('(' (@@ (',' @@)*)? ')')?"`
	Name       string             `parser:"@Word"`
	Parameters []*parameterSyntax `parser:"('(' (@@ (',' @@)*)? ')')? (Directive | Number | ',')*"`
	Defined    bool               `parser:"(@'{' | ';')"`
}

type parameterSyntax struct {
	Attributes []string `parser:"(@Directive | Number)+"`
	Name       string   `parser:"@Word"`
	Length     string   `parser:"('[' @Number? ']')?"`
}

type operationSyntax struct {
	Guard     string            `parser:"('@' @Word)?"`
	Opcode    string            `parser:"@Word"`
	Arguments []*argumentSyntax `parser:"(@@ (',' @@)*)?"`
}

type argumentSyntax struct {
	Address []string `parser:"  '[' (@(Word | Number) | '+' | ',' | '{' | '}')+ ']'"`
	List    []string `parser:"| ('{' | '(') (@(Word | Number) | ',')* ('}' | ')') ('|' @Word)?"`
	Parts   []string `parser:"| @(Word | Number) (('|' | '+') @(Word | Number))?"`
}

// ParseModule reads a PTX file. Its error is a [*SyntaxError].
func ParseModule(file string, saved []byte) (*Module, error) {
	text := []byte(textfile.Decode(saved))
	syntax, err := moduleParser.ParseBytes(file, text)
	if failure, ok := err.(participle.Error); ok { //nolint:errorlint // participle returns its errors unwrapped
		return nil, &SyntaxError{file, failure.Position().Line, failure.Message()}
	} else if err != nil {
		return nil, &SyntaxError{file, 1, err.Error()}
	}
	if len(syntax.Items) == 0 || !strings.HasPrefix(syntax.Items[0].Mark, ".version") {
		return nil, &SyntaxError{file, 1, "a module starts with `.version`"}
	}
	r := moduleReader{module: &Module{}, text: text}
	for _, item := range syntax.Items {
		if reason := r.read(item); reason != "" {
			return nil, &SyntaxError{file, item.Pos.Line, reason}
		}
	}
	if r.depth > 0 {
		return nil, &SyntaxError{file, syntax.Items[len(syntax.Items)-1].Pos.Line, "the body of " + r.function.Name + " does not end"}
	}
	return r.module, nil
}

type moduleReader struct {
	module   *Module
	text     []byte
	function *Function
	depth    int
	label    string // the latest
}

// read returns what is wrong with an item, if anything.
func (r *moduleReader) read(item *itemSyntax) string {
	inBody := item.Operation != nil || item.Targets != nil || item.Mark == "{" || item.Mark == "}"
	switch {
	case inBody && r.depth == 0:
		return "this belongs inside a function"
	case item.Header != nil && r.depth > 0:
		return "the body of " + r.function.Name + " does not end"
	case item.Header != nil && item.Header.Defined:
		h := item.Header
		r.function = &Function{h.Name, strings.HasSuffix(h.Kind, "entry"), parameters(h.Results), parameters(h.Parameters), nil, map[string]int{}, map[string][]string{}}
		r.module.Functions, r.depth = append(r.module.Functions, r.function), 1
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
	case strings.HasPrefix(item.Mark, ".target"):
		_, _ = fmt.Sscanf(item.Mark, ".target sm_%d", &r.module.Target) // any other form leaves zero
	case item.Operation != nil:
		r.function.Body = append(r.function.Body, r.statement(item))
	}
	return ""
}

// Ambiguous is the position of a label that several scopes of one function declare.
const Ambiguous = -1

func (r *moduleReader) statement(item *itemSyntax) Statement {
	written, _, _ := strings.Cut(string(r.text[item.Pos.Offset:item.EndPos.Offset]), ";")
	words := strings.Split(item.Operation.Opcode, ".")
	s := Statement{Line: item.Pos.Line, Text: strings.Join(strings.Fields(written), " "), Guard: item.Operation.Guard, Opcode: words[0], Modifiers: words[1:]}
	for _, argument := range item.Operation.Arguments {
		s.Arguments = append(s.Arguments, Argument{slices.Concat(argument.Address, argument.List, argument.Parts), argument.Address != nil, argument.Address == nil && argument.Parts == nil})
	}
	return s
}

func parameters(all []*parameterSyntax) []Parameter {
	var read []Parameter
	for _, p := range all {
		size := 0
		for _, attribute := range p.Attributes {
			if ty, ok := TypeNamed(attribute[1:]); ok {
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
