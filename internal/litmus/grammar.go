package litmus

import (
	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

var testLexer = lexer.MustStateful(lexer.Rules{
	"Root": {
		{Name: "blank", Pattern: `\s+`},
		{Name: "Title", Pattern: `PTX\b[^\n"{]*`, Action: lexer.Push("Body")},
		{Name: "Other", Pattern: `\S+`},
	},
	"Body": {
		{Name: "blank", Pattern: `\s+`},
		{Name: "comment", Pattern: `"[^"]*"|\(\*(?s:.*?)\*\)|//[^\n]*`},
		{Name: "Number", Pattern: `-?[0-9]\w*`},
		{Name: "Word", Pattern: `[A-Za-z_]\w*(\.\w+)*`},
		{Name: "Symbol", Pattern: `/\\|\\/|==|!=|[{}()=:;,|@~]`},
	},
})

var testParser = participle.MustBuild[testSyntax](participle.Lexer(testLexer), participle.UseLookahead(0))

type testSyntax struct {
	Title        string               `parser:"@Title"`
	Declarations []*declarationSyntax `parser:"'{' (@@ | ';')* '}'"`
	Threads      []*threadSyntax      `parser:"@@ ('|' @@)* ';'"`
	Cells        []*cellSyntax        `parser:"@@*"`
	Quantifier   string               `parser:"@('~'? 'exists' | 'forall')"`
	Condition    *disjunctionSyntax   `parser:"@@ ';'?"`
}

type declarationSyntax struct {
	Name  *termSyntax `parser:"@@"`
	Value string      `parser:"( '=' @Number"`
	Proxy string      `parser:"| '@' @Word 'aliases' Word )"`
}

type threadSyntax struct {
	Pos lexer.Position

	Name string `parser:"@Word"`
	CTA  uint16 `parser:"'@' 'cta' @Number"`
	GPU  uint16 `parser:"',' 'gpu' @Number"`
}

// cellSyntax is one thread's part of a row. It may be empty.
type cellSyntax struct {
	Pos lexer.Position

	Label    string   `parser:"(?! 'exists' | 'forall') ((?= Word ':') @Word ':')?"`
	Opcode   string   `parser:"(@Word"`
	Operands []string `parser:"  (@(Word | Number) (',' @(Word | Number))*)? )?"`
	End      string   `parser:"@('|' | ';')"`
}

type disjunctionSyntax struct {
	Tokens []lexer.Token

	Parts []*conjunctionSyntax `parser:"@@ ('\\\\/' @@)*"`
}

type conjunctionSyntax struct {
	Parts []*comparisonSyntax `parser:"@@ ('/\\\\' @@)*"`
}

type comparisonSyntax struct {
	Negations []string           `parser:"@'~'*"`
	Nested    *disjunctionSyntax `parser:"( '(' @@ ')'"`
	Left      *termSyntax        `parser:"| @@"`
	Operator  string             `parser:"  @('==' | '=' | '!=')"`
	Right     *termSyntax        `parser:"  @@ )"`
}

type termSyntax struct {
	Pos lexer.Position

	Head     string `parser:"@(Word | Number)"`
	Register string `parser:"(':' @Word)?"`
}
