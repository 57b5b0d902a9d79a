package contract

import (
	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

const (
	digits      = `[0-9][0-9_]*`
	exponent    = `[eE][+-]?` + digits
	floatSuffix = `f(32|64)`
)

var expressionLexer = lexer.MustSimple([]lexer.SimpleRule{
	{Name: "space", Pattern: `\s+`},
	{Name: "Byte", Pattern: `b'(\\x[0-9a-fA-F]{2}|\\[nrt0\\']|[ -&(-\[\]-~])'`},
	{Name: "Float", Pattern: digits + `((\.` + digits + `(` + exponent + `)?|` + exponent + `)(` + floatSuffix + `)?|` + floatSuffix + `)\b`},
	{Name: "Int", Pattern: `[0-9]\w*`},
	{Name: "Position", Pattern: `\.[0-9]+`},
	{Name: "Ident", Pattern: `(r#)?[\pL_][\pL\pN_]*`},
	{Name: "Symbol", Pattern: `==>|\.\.=|\.\.|::|<<|>>|<=|>=|==|!=|&&|\|\||[-+*/%&|^!<>=.,:(){}\[\]]`},
})

var expressionParser = participle.MustBuild[chain](participle.Lexer(expressionLexer), participle.UseLookahead(0))

// chain is operands between binary operators. [builder.climb] applies the precedences.
type chain struct {
	First *operand `parser:"@@"`
	Links []*link  `parser:"@@*"`
}

type link struct {
	Operator string   `parser:"@('==>' | '||' | '&&' | '==' | '!=' | '<=' | '>=' | '<<' | '>>' | '<' | '>' | '|' | '^' | '&' | '+' | '-' | '*' | '/' | '%')"`
	Operand  *operand `parser:"@@"`
}

type operand struct {
	Pos, EndPos lexer.Position

	Prefixes []string   `parser:"@('-' | '!' | '*')*"`
	Primary  *primary   `parser:"@@"`
	Suffixes []*postfix `parser:"@@*"`
	Casts    []string   `parser:"('as' @Ident)*"`
}

type primary struct {
	Pos, EndPos lexer.Position

	Quantifier string       `parser:"  (?= ('forall' | 'exists') Ident 'in') @Ident"`
	Quantified *ranged      `parser:"  @@"`
	Sum        *ranged      `parser:"| (?= 'sum' '(') 'sum' '(' @@ ')'"`
	If         *conditional `parser:"| @@"`
	Group      *chain       `parser:"| '(' @@ ')'"`
	Float      string       `parser:"| @Float"`
	Int        string       `parser:"| @(Int | Byte)"`
	Name       *named       `parser:"| @@"`
}

type ranged struct {
	Variable string `parser:"@Ident 'in'"`
	Low      *chain `parser:"@@"`
	Dots     string `parser:"@('..' | '..=')"`
	High     *chain `parser:"@@ ':'"`
	Body     *chain `parser:"@@"`
}

type conditional struct {
	Condition *chain       `parser:"'if' @@"`
	Yes       *chain       `parser:"'{' @@ '}' 'else'"`
	Next      *conditional `parser:"( @@"`
	No        *chain       `parser:"| '{' @@ '}' )"`
}

type named struct {
	Path    []string   `parser:"@Ident ((?= '::' Ident) '::' @Ident)*"`
	Generic string     `parser:"((?= '::' '<' Ident '>' '(') '::' '<' @Ident '>')?"`
	Call    *arguments `parser:"@@?"`
}

type arguments struct {
	Values []*chain `parser:"'(' (@@ (',' @@)*)? ')'"`
}

type postfix struct {
	EndPos lexer.Position

	Position string     `parser:"  @Position"`
	Index    *chain     `parser:"| '[' @@ ']'"`
	Member   string     `parser:"| '.' @Ident"`
	Call     *arguments `parser:"  @@?"`
}
