package ptx

import (
	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

var templateLexer = lexer.MustSimple([]lexer.SimpleRule{
	{Name: "blank", Pattern: `\s+|//[^\n]*|/\*(?s:.*?)\*/`},
	{Name: "Placeholder", Pattern: `\{[0-9]+\}`},
	{Name: "Number", Pattern: `[0-9]+(\.[0-9]*)?[eE][+-]?[0-9]+|[0-9]+\.[0-9]*|[0-9]\w*`},
	{Name: "Word", Pattern: `[%A-Za-z_$][\w$]*(\.\w+(::\w+)*)*`},
	{Name: "Directive", Pattern: `\.\w+`},
	{Name: "Symbol", Pattern: `\{\{|\}\}|[-+@!|,;<>\[\]]`},
})

var templateParser = participle.MustBuild[templateSyntax](participle.Lexer(templateLexer), participle.UseLookahead(0))

// templateSyntax is flat: the braces of a scope are statements, so no input makes the parser recurse.
type templateSyntax struct {
	Statements []*statementSyntax `parser:"@@*"`
}

type statementSyntax struct {
	Pos lexer.Position

	Brace       string             `parser:"  @('{{' | '}}' | ';')"`
	Declaration *declarationSyntax `parser:"| @@ ';'"`
	Instruction *instructionSyntax `parser:"| @@ ';'"`
}

type declarationSyntax struct {
	EndPos lexer.Position

	Extern    bool              `parser:"@'.extern'?"`
	Space     string            `parser:"@('.reg' | '.shared')"`
	Align     string            `parser:"('.align' @Number)?"`
	Type      string            `parser:"@Directive"`
	Variables []*variableSyntax `parser:"@@ (',' @@)*"`
}

type variableSyntax struct {
	Name       string             `parser:"@Word"`
	Count      string             `parser:"('<' @Number '>')?"`
	Dimensions []*dimensionSyntax `parser:"@@*"`
}

type dimensionSyntax struct {
	Length string `parser:"'[' @Number? ']'"`
}

type instructionSyntax struct {
	EndPos lexer.Position

	Guard    *scalarSyntax    `parser:"('@' @@)?"`
	Opcode   string           `parser:"@Word"`
	Operands []*operandSyntax `parser:"(@@ (',' @@)*)?"`
}

type operandSyntax struct {
	Address *addressSyntax  `parser:"  '[' @@ ']'"`
	Vector  []*scalarSyntax `parser:"| '{{' @@ (',' @@)* '}}'"`
	Scalar  *scalarSyntax   `parser:"| @@"`
	Paired  *scalarSyntax   `parser:"  ('|' @@)?"`
}

type addressSyntax struct {
	Base   *scalarSyntax `parser:"@@"`
	Offset string        `parser:"(('+' @'-'? | @'-') @Number)?"`
}

type scalarSyntax struct {
	Negated     bool   `parser:"@'!'?"`
	Placeholder string `parser:"( @Placeholder"`
	Selector    string `parser:"  @Directive?"`
	Name        string `parser:"| @Word"`
	Number      string `parser:"| @('-'? Number) )"`
}
