package mir

import (
	"errors"
	"io"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// The grammar of one line. It is left-factored, so that a small lookahead is
// enough and parsing takes linear time.
const lookahead = 3

type typeNode struct {
	Never   bool       `parser:"  @'!'"`
	Ref     *refNode   `parser:"| '&' Lifetime? @@"`
	Ptr     *refNode   `parser:"| '*' 'const'? @@"`
	Array   *arrayNode `parser:"| '[' @@ ']'"`
	Paren   *parenNode `parser:"| @@"`
	Fn      *fnNode    `parser:"| @@"`
	Bounded *boundNode `parser:"| @@"`
	Closure *pathNode  `parser:"| '{closure@' @@ '}'"`
	Opaque  string     `parser:"| @Opaque"`
	Path    *pathNode  `parser:"| @@"`
	Sugar   *sigNode   `parser:"  @@?"`
}

type refNode struct {
	Mutable bool      `parser:"@'mut'?"`
	Elem    *typeNode `parser:"@@"`
}

type arrayNode struct {
	Elem *typeNode `parser:"@@"`
	Len  *argNode  `parser:"(';' @@)?"`
}

type parenNode struct {
	Elems   []*typeNode `parser:"'(' (@@ (',' @@)*)?"`
	Comma   bool        `parser:"@','? ')'"`
	Pattern string      `parser:"@Pattern?"`
}

type fnNode struct {
	Unsafe bool      `parser:"('for' '<' (Lifetime ','?)* '>')? @'unsafe'?"`
	ABI    string    `parser:"('extern' @String)?"`
	Sig    *sigNode  `parser:"'fn' @@"`
	Def    *pathNode `parser:"('{' @@ '}')?"`
}

type sigNode struct {
	Params []*typeNode `parser:"'(' (@@ ','?)* '...'? ')'"`
	Result *typeNode   `parser:"('->' @@)?"`
}

// boundNode is dyn A + B, impl A + B, or the inside of <impl Trait for Self>.
type boundNode struct {
	Keyword string      `parser:"@('dyn' | 'impl') ('for' '<' (Lifetime ','?)* '>')?"`
	Bounds  []*typeNode `parser:"('[' 'const' ']')? @@ ('+' ('[' 'const' ']' | '?')? (Lifetime | @@))*"`
	For     *typeNode   `parser:"('for' @@)?"`
}

type argNode struct {
	Lifetime bool      `parser:"  @Lifetime"`
	Literal  string    `parser:"| @('-'? Number | 'true' | 'false' | Char)"`
	Type     *typeNode `parser:"| @@"`
	Binding  *typeNode `parser:"  ('=' @@)?"`
}

type pathNode struct {
	Self  *typeNode   `parser:"( '<' @@"`
	Trait *typeNode   `parser:"  ('as' @@)? '>'"`
	Head  string      `parser:"| @(Ident | Local | Anon) )"`
	Steps []*stepNode `parser:"@@*"`
}

type stepNode struct {
	Name   string     `parser:"  '::' @(Ident | Local | Anon)"`
	Colons bool       `parser:"| @'::'?"`
	Args   []*argNode `parser:"  '<' @@ (',' @@)* '>'"`
}

type placeNode struct {
	Local   string       `parser:"( @Local"`
	Deref   *placeNode   `parser:"| '(' ( '*' @@"`
	Base    *placeNode   `parser:"      | @@"`
	Field   *int         `parser:"        ( '.' @Number ':'"`
	Type    *typeNode    `parser:"          @@"`
	Variant string       `parser:"        | 'as' @(Ident | Keyword | Local) ) ) ')' )"`
	Indices []*indexNode `parser:"('[' @@ ']')*"`
}

type indexNode struct {
	Local   string `parser:"  @Local"`
	FromEnd bool   `parser:"| @'-'?"`
	From    uint64 `parser:"  @Number?"`
	Form    string `parser:"  @('of' | '..' | ':') '-'?"`
	To      uint64 `parser:"  @Number?"`
}

type operandNode struct {
	Copy  *placeNode `parser:"  ('no_retag'? 'copy':Keyword | 'deref_copy':Keyword) @@"`
	Move  *placeNode `parser:"| 'move' @@"`
	Const *constNode `parser:"| 'const' @@"`
	Path  *pathNode  `parser:"| @@"`
}

type constNode struct {
	Scalar    string         `parser:"( @('-'? Number | ('+' | '-') Ident | 'true' | 'false' | Char)"`
	String    string         `parser:"| @('*'? Bytes | String)"`
	Uninit    bool           `parser:"| @'<uninit>'"`
	Static    string         `parser:"| '<' 'static' '(' @DefID ')' '>'"`
	ZeroSized *typeNode      `parser:"| 'ZeroSized' ':' @@"`
	Indirect  *pointerNode   `parser:"| 'Indirect' '{' 'alloc_id' ':' @@"`
	Slice     *sliceNode     `parser:"| 'Slice' '{' 'alloc_id' ':' @@"`
	Pointer   *pointerNode   `parser:"| '{' @@ '}'"`
	Bracket   string         `parser:"| @('(' | '[')"`
	Elems     []*constNode   `parser:"  (@@ ','?)* (')' | ']')"`
	Path      *pathNode      `parser:"| @@"`
	Args      []*constNode   `parser:"  ( '(' (@@ ','?)+ ')'"`
	Braced    bool           `parser:"  | @'{' '{'"`
	Fields    []*constMember `parser:"    (@@ ','?)* '}' '}' )? ) Pattern?"`
}

type constMember struct {
	Name  string     `parser:"@(Ident | Keyword | Local) ':'"`
	Value *constNode `parser:"@@"`
}

type sliceNode struct {
	Alloc  string    `parser:"@Ident ',' 'meta' ':'"`
	Length uint64    `parser:"@Number '}' ':'"`
	Type   *typeNode `parser:"@@"`
}

type pointerNode struct {
	Bits   string    `parser:"( @Number 'as' | 'transmute' '(' @Number ')' ':'"`
	Alloc  string    `parser:"| @Ident"`
	Offset uint64    `parser:"  ('+' @Number | ',' 'offset' ':' 'Size' '(' @Number 'bytes' ')' '}')? ('<' 'imm' '>')? ':' )"`
	Type   *typeNode `parser:"@@"`
}

type rvalueNode struct {
	Borrow       *borrowNode  `parser:"  '&' @@"`
	RawParts     *rawNode     `parser:"| @@"`
	Array        *listNode    `parser:"| @@"`
	Tuple        *argsNode    `parser:"| @@"`
	Discriminant *placeNode   `parser:"| 'discriminant' '(' @@ ')'"`
	Length       *placeNode   `parser:"| 'Len' '(' '(' '*' @@ ')' ')'"`
	Closure      *closureNode `parser:"| @@"`
	Operand      *operandNode `parser:"| @@"`
	CastType     *typeNode    `parser:"  ( 'as' @@"`
	CastKind     string       `parser:"    @Cast"`
	Args         *argsNode    `parser:"  | @@"`
	Members      []*member    `parser:"  | '{' (@@ ','?)+ '}' )?"`
}

type borrowNode struct {
	Raw     bool       `parser:"(@'raw' 'const'?)?"`
	Mutable bool       `parser:"@'mut'?"`
	Fake    bool       `parser:"('(' @'fake' ')')?"`
	Place   *placeNode `parser:"@@"`
}

type rawNode struct {
	Pointer *refNode  `parser:"'*' 'const'? @@"`
	Parts   *argsNode `parser:"'from' @@"`
}

type listNode struct {
	Elems []*operandNode `parser:"'[' (@@ ','?)*"`
	Count *argNode       `parser:"(';' @@)? ']'"`
}

type argsNode struct {
	Args []*operandNode `parser:"'(' (@@ ','?)* ')'"`
}

type closureNode struct {
	Path     *pathNode `parser:"( '{closure@' @@ '}'"`
	Opaque   string    `parser:"| @Opaque )"`
	Captures []*member `parser:"('{' (@@ ','?)+ '}')?"`
}

type member struct {
	Name  string       `parser:"@(Ident | Keyword | Local | Number) ':'"`
	Value *operandNode `parser:"@@"`
}

type statementNode struct {
	Dest    *placeNode     `parser:"  @@ '='"`
	Value   *rvalueNode    `parser:"  @@"`
	Storage string         `parser:"| @('StorageLive' | 'StorageDead')"`
	Local   string         `parser:"  '(' @Local ')'"`
	Mention *placeNode     `parser:"| 'PlaceMention' '(' @@ ')'"`
	Assume  *operandNode   `parser:"| 'assume' '(' @@ ')'"`
	Copy    []*operandNode `parser:"| 'copy_nonoverlapping' '(' 'dst' '=' @@ ',' 'src' '=' @@ ',' 'count' '=' @@ ')'"`
	Enum    *placeNode     `parser:"| 'discriminant' '(' @@ ')'"`
	Variant int            `parser:"  '=' @Number"`
	Nop     bool           `parser:"| @('nop' | 'ConstEvalCounter')"`
}

type terminatorNode struct {
	Call    *callNode    `parser:"( @@"`
	Switch  *operandNode `parser:"| 'switchInt' '(' @@ ')'"`
	Drop    *placeNode   `parser:"| 'drop' '(' @@ ')'"`
	Assert  *assertNode  `parser:"| 'assert' '(' @@ ')'"`
	Keyword string       `parser:"| @('goto' | 'return' | 'unreachable' | 'resume') | @'terminate' '(' Ident ')' )"`
	Edges   *edgesNode   `parser:"('->' @@)?"`
}

type callNode struct {
	Dest *placeNode   `parser:"@@ '='"`
	Func *operandNode `parser:"@@"`
	Args *argsNode    `parser:"@@"`
}

type assertNode struct {
	Negated bool           `parser:"@'!'?"`
	Cond    *operandNode   `parser:"@@ ','"`
	Message string         `parser:"@String"`
	Args    []*operandNode `parser:"(',' @@)*"`
}

type edgesNode struct {
	List []*edgeNode `parser:"  '[' (@@ ','?)+ ']'"`
	Only *edgeNode   `parser:"| @@"`
}

type edgeNode struct {
	Unwind bool   `parser:"  @'unwind' ':'? Ident ('(' Ident ')')?"`
	Label  string `parser:"| @(Ident | Number)"`
	Target string `parser:"  (':' @Ident)?"`
}

// asmNode is what follows the template of an asm! block.
type asmNode struct {
	Operands []*asmOperandNode `parser:"(@@ ',')*"`
	Options  []string          `parser:"'options' '(' (@Ident '|'?)* ')'"`
	Edges    *edgesNode        `parser:"('->' @@)?"`
}

type asmOperandNode struct {
	Static   string       `parser:"  'sym_static' @DefID"`
	Keyword  string       `parser:"| @('const' | 'sym_fn')"`
	Value    *operandNode `parser:"  @@"`
	LateOut  bool         `parser:"| ('out' | @'lateout')"`
	OutClass string       `parser:"  '(' @(Ident | String) ')'"`
	Out      *placeNode   `parser:"  ('_' | @@)"`
	LateIn   bool         `parser:"| ('in' | 'inout' | @'inlateout')"`
	InClass  string       `parser:"  '(' @(Ident | String) ')'"`
	In       *operandNode `parser:"  @@"`
	InOut    bool         `parser:"  ( @'=>'"`
	InOutTo  *placeNode   `parser:"    ('_' | @@) )?"`
}

// varNode is what a debug variable stands for.
type varNode struct {
	Place *placeNode   `parser:"  @@"`
	Value *operandNode `parser:"| @@"`
}

var (
	typeGrammar       = grammar[typeNode]()
	pathGrammar       = grammar[pathNode]()
	statementGrammar  = grammar[statementNode]()
	terminatorGrammar = grammar[terminatorNode]()
	asmGrammar        = grammar[asmNode]()
	varGrammar        = grammar[varNode]()
)

// errUnknown marks well-formed text that the grammar does not cover.
var errUnknown = errors.New("unknown syntax")

// grammar returns the parser for a node, which is built on first use.
func grammar[Node any]() func(text string) (*Node, error) {
	parser := sync.OnceValue(func() *participle.Parser[Node] {
		return participle.MustBuild[Node](participle.Lexer(tokenKinds{}), participle.UseLookahead(lookahead))
	})
	return func(text string) (*Node, error) {
		tokens, err := tokenize(text)
		if err != nil {
			return nil, err
		}
		peeker, err := lexer.Upgrade(&tokenList{tokens})
		if err != nil {
			return nil, err
		}
		node, err := parser().ParseFromLexer(peeker)
		if err != nil {
			return nil, errUnknown
		}
		return node, nil
	}
}

// tokenKinds presents [tokenize] to participle.
type tokenKinds struct{}

func (tokenKinds) Symbols() map[string]lexer.TokenType { return symbols }

func (tokenKinds) Lex(_ string, r io.Reader) (lexer.Lexer, error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	tokens, err := tokenize(string(text))
	return &tokenList{tokens}, err
}

type tokenList struct{ rest []lexer.Token }

func (l *tokenList) Next() (lexer.Token, error) {
	if len(l.rest) == 0 {
		return lexer.Token{Type: lexer.EOF}, nil
	}
	token := l.rest[0]
	l.rest = l.rest[1:]
	return token, nil
}
