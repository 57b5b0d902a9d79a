package ptx

import (
	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// parser reads modules and templates alike. In a template, an operand's number stands between backquotes.
var parser = participle.MustBuild[textSyntax](participle.UseLookahead(0), participle.Lexer(lexer.MustSimple([]lexer.SimpleRule{
	{Name: "blank", Pattern: `[\s\x00]+|//[^\n]*|/\*(?s:.*?)\*/`},
	{Name: "Symbol", Pattern: `[-+@!|,;:=<>(){}\[\]]`},
	{Name: "Label", Pattern: `[%A-Za-z_$][\w$]*[ \t]*:(\s|$)`},
	{Name: "Word", Pattern: `[%A-Za-z_$][\w$]*(\.\w+(::\w+)*)*`},
	{Name: "Number", Pattern: `[0-9]+(\.[0-9]*)?[eE][+-]?[0-9]+|[0-9]+\.[0-9]*|[0-9]\w*`},
	{Name: "Line", Pattern: `\.(version|target|address_size|file|loc)\b[^\n]*|\.section\b[^{]*\{[^}]*\}`},
	{Name: "Header", Pattern: `(\.(visible|extern|weak)\s+)*\.(entry|func)\b`},
	{Name: "Directive", Pattern: `\.\w+(::\w+)*`},
	{Name: "String", Pattern: `"[^"\n]*"`},
	{Name: "Placeholder", Pattern: "`[0-9]+`"},
})))

// textSyntax is flat: the braces of a scope are items, so no input makes the parser recurse.
type textSyntax struct {
	Items []*itemSyntax `parser:"@@*"`
}

type itemSyntax struct {
	Pos lexer.Position

	Instruction *instructionSyntax `parser:"  @@ ';'"`
	Mark        string             `parser:"| @(Line | '{' | '}' | ';')"`
	Label       string             `parser:"| @Label"`
	Header      *headerSyntax      `parser:"| @@"`
	Targets     []string           `parser:"| '.branchtargets' @Word (',' @Word)* ';'"`
	Declaration *declarationSyntax `parser:"| @@ ';'"`
}

type headerSyntax struct {
	Kind       string             `parser:"@Header"`
	Results    []*parameterSyntax `parser:"('(' (@@ (',' @@)*)? ')')?"`
	Name       string             `parser:"@Word"`
	Parameters []*parameterSyntax `parser:"('(' (@@ (',' @@)*)? ')')?"`
	Directives []string           `parser:"(@Directive | @Number | ',')*"`
	Defined    bool               `parser:"(@'{' | ';')"`
}

type parameterSyntax struct {
	Attributes []string `parser:"(@Directive | @Number)+"`
	Name       string   `parser:"@Word"`
	Length     string   `parser:"('[' @Number? ']')?"`
}

// declarationSyntax is also any other directive, such as a `.pragma`.
type declarationSyntax struct {
	EndPos lexer.Position

	Attributes []string          `parser:"@Directive (@Directive | @Number)*"`
	Variables  []*variableSyntax `parser:"(@@ (',' @@)*)?"`
	// Rest is an initialiser, or else something that no caller reads.
	Rest []string `parser:"(@~';')*"`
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
	Address *addressSyntax  `parser:"( '[' @@ ']'"`
	Vector  []*scalarSyntax `parser:"| '{' @@ (',' @@)* '}'"`
	IsList  bool            `parser:"| @'('"`
	List    []*scalarSyntax `parser:"  (@@ (',' @@)*)? ')'"`
	Scalar  *scalarSyntax   `parser:"| @@"`
	Offset  string          `parser:"  ('+' @'-'? @Number)? )"`
	Paired  *scalarSyntax   `parser:"('|' @@)?"`
}

type addressSyntax struct {
	Base   *scalarSyntax `parser:"@@"`
	Offset string        `parser:"(('+' @'-'? | @'-') @Number)?"`
	// Rest has the coordinates of a texture or a tensor.
	Rest []*scalarSyntax `parser:"(',' (',' | '{' | '}' | @@)+)?"`
}

type scalarSyntax struct {
	Negated     bool   `parser:"@'!'?"`
	Name        string `parser:"( @Word"`
	Number      string `parser:"| @('-'? Number)"`
	Placeholder string `parser:"| @Placeholder"`
	Selector    string `parser:"  @Directive? )"`
}
