package ptx

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2"
)

const maxTemplateRegisters = 4096

var templatePiece = regexp.MustCompile("\\{\\{|\\}\\}|\\{[0-9]+\\}|[{}`]")

// ParseTemplate reads a template as MIR prints it: `{0}` is an operand, and `{{` and `}}` are
// braces. constants gives the text of each `const` or `sym` operand, by its number.
func ParseTemplate(text string, constants map[int]string) (*Template, error) {
	text = expand(text, constants)
	syntax, err := parser.ParseString("", unescape(text))
	if err != nil {
		return nil, syntaxError(text, err)
	}
	r := newResolver(maxTemplateRegisters)
	for _, item := range syntax.Items {
		if err := r.templateItem(text, item); err != nil {
			return nil, err
		}
	}
	if len(r.scopes) > 1 {
		return nil, &Error{oneLine(text), "a scope is never closed"}
	}
	for _, name := range r.foreign {
		if r.uses[name] > 0 {
			return nil, &Error{oneLine(text), fmt.Sprintf("`%s` is used outside the scope that declares it", name)}
		}
	}
	for _, v := range r.variables {
		r.template.Shared = append(r.template.Shared, Shared{v.Name, v.Align, v.Size, v.Extern})
	}
	return &r.template, nil
}

// expand pastes the constants in as text, as rustc does.
func expand(text string, constants map[int]string) string {
	return templatePiece.ReplaceAllStringFunc(text, func(piece string) string {
		if index, err := placeholderIndex(piece); err == nil && constants[index] != "" {
			return constants[index]
		}
		return piece
	})
}

// unescape turns a template into text for the [parser], and keeps every offset.
func unescape(text string) string {
	return templatePiece.ReplaceAllStringFunc(text, func(piece string) string {
		switch len(piece) {
		case 1:
			return "?" // no token starts so
		case 2:
			return piece[:1] + " "
		default:
			return "`" + piece[1:len(piece)-1] + "`"
		}
	})
}

func placeholderIndex(text string) (int, error) { return strconv.Atoi(strings.Trim(text, "{}`")) }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func syntaxError(text string, err error) error {
	var syntax participle.Error
	if !errors.As(err, &syntax) {
		return &Error{oneLine(text), err.Error()}
	}
	return syntaxErrorAt(text, min(syntax.Position().Offset, len(text)))
}

func syntaxErrorAt(text string, offset int) error {
	before := text[strings.LastIndex(text[:offset], ";")+1 : offset]
	rest, _, _ := strings.Cut(text[offset:], ";")
	if oneLine(rest) == "" {
		return &Error{oneLine(before), "an operand or the final `;` is missing"}
	}
	return &Error{oneLine(before + rest), fmt.Sprintf("the syntax at `%s` is not supported", oneLine(rest))}
}

// templateItem takes only straight code, on registers and on global and shared memory.
func (r *resolver) templateItem(text string, item *itemSyntax) error {
	switch d := item.Declaration; {
	case d != nil && len(d.Rest) == 0 && (d.has(".reg") || d.has(".shared")):
		if err := r.declaration(d); err != nil {
			return &Error{oneLine(text[item.Pos.Offset:d.EndPos.Offset]), err.Error()}
		}
	case item.Instruction != nil:
		written := oneLine(text[item.Pos.Offset:item.Instruction.EndPos.Offset])
		instruction, err := r.instruction(item.Instruction)
		if err == nil && instruction.Space != GenericSpace && instruction.Space != GlobalSpace && instruction.Space != SharedSpace {
			err = fmt.Errorf("the modifier `.%s` of `%s` is not supported", instruction.Space, instruction.Op)
		}
		if err != nil {
			return &Error{written, err.Error()}
		}
		instruction.Text = written
		r.template.Instructions = append(r.template.Instructions, instruction)
	case item.Mark == "{":
		r.scopes = append(r.scopes, map[string]declared{})
	case item.Mark == "}" && len(r.scopes) == 1:
		return &Error{oneLine(text), "a brace closes no scope"}
	case item.Mark == "}":
		r.scopes = r.scopes[:len(r.scopes)-1]
	case item.Mark != ";":
		return syntaxErrorAt(text, item.Pos.Offset)
	}
	return nil
}
