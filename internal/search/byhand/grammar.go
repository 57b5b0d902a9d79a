package byhand

import (
	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

var definitionParser = participle.MustBuild[definition](participle.UseLookahead(0), participle.Lexer(lexer.MustSimple([]lexer.SimpleRule{
	{Name: "space", Pattern: `\s+|%Z\b`},
	{Name: "Int", Pattern: `0x[0-9a-fA-F][0-9a-fA-F_]*|[0-9][0-9_]*`},
	{Name: "Keyword", Pattern: `(mod|forall|exists|fun|let|if|match)\b`},
	{Name: "Ident", Pattern: `[\pL_][\pL\pN_']*(\.[\pL_][\pL\pN_']*)*`},
	{Name: "Symbol", Pattern: `<->|->|/\\|\\/|:=|<>|<=|>=|\S`},
})))

// definition is the part of Coq's syntax in which invariants are written, with Coq's precedences.
type definition struct {
	Name       string       `parser:"'Definition' @Ident"`
	Parameters []string     `parser:"(@Ident | '(' @Ident+ ':' 'Z' ('->' 'Z')? ')')*"`
	Body       *implication `parser:"(':' 'Prop')? ':=' @@"`
}

type implication struct {
	Left  *disjunction `parser:"@@"`
	Same  *disjunction `parser:"('<->' @@)?"`
	Right *implication `parser:"('->' @@)?"`
}

type disjunction struct {
	Cases []*conjunction `parser:"@@ ('\\\\/' @@)*"`
}

type conjunction struct {
	Parts []*comparison `parser:"@@ ('/\\\\' @@)*"`
}

type comparison struct {
	Negations []string `parser:"@'~'*"`
	First     *sum     `parser:"@@"`
	Links     []*struct {
		Operator string `parser:"@('=' | '<>' | '<=' | '<' | '>=' | '>')"`
		Operand  *sum   `parser:"@@"`
	} `parser:"@@*"`
}

type sum struct {
	First *product `parser:"@@"`
	Links []*struct {
		Operator string   `parser:"@('+' | '-')"`
		Operand  *product `parser:"@@"`
	} `parser:"@@*"`
}

type product struct {
	First *power `parser:"@@"`
	Links []*struct {
		Operator string `parser:"@('*' | '/' | 'mod')"`
		Operand  *power `parser:"@@"`
	} `parser:"@@*"`
}

type power struct {
	Minuses   []string `parser:"@'-'*"`
	Head      *atom    `parser:"@@"`
	Arguments []*atom  `parser:"@@*"`
	Exponent  *power   `parser:"('^' @@)?"`
}

type atom struct {
	Int   string       `parser:"  @Int"`
	Name  string       `parser:"| @Ident"`
	Group *implication `parser:"| '(' @@ ')'"`
}
