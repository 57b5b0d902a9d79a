package mir

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2/lexer"
)

// The parser recurses on brackets and on prefixes such as &, and a stack
// overflow cannot be recovered from, so the lexer bounds both.
const (
	maxNesting = 500
	maxPrefix  = 5000
)

const (
	tokIdent lexer.TokenType = iota + 1
	tokKeyword
	tokLocal
	tokNumber
	tokString
	tokBytes
	tokChar
	tokLifetime
	tokAnon    // a path segment without a name: {closure#0}, promoted[1], <impl at SPAN>
	tokOpaque  // a type that is kept as text: {closure@SPAN}, {async block@...}
	tokCast    // the (IntToInt) that ends a cast
	tokDefID   // DefId(0:26 ~ a[385e]::M)
	tokPattern // what restricts a pattern type or its value: is 1..=9
	tokPunct
)

var symbols = map[string]lexer.TokenType{
	"EOF": lexer.EOF, "Ident": tokIdent, "Keyword": tokKeyword, "Local": tokLocal, "Number": tokNumber,
	"String": tokString, "Bytes": tokBytes, "Char": tokChar, "Lifetime": tokLifetime, "Anon": tokAnon,
	"Opaque": tokOpaque, "Cast": tokCast, "DefID": tokDefID, "Pattern": tokPattern, "Punct": tokPunct,
}

var keywords = map[string]bool{
	"as": true, "const": true, "dyn": true, "extern": true, "false": true, "fn": true, "for": true,
	"impl": true, "move": true, "mut": true, "true": true, "unsafe": true,
}

const (
	spanPattern  = `.*?:\d+:\d+: \d+:\d+(?: \(#\d+\))?`
	charPattern  = `'(?:[^'\\]|\\u\{[0-9a-f]+\}|\\x[0-9a-f]{2}|\\.)'`
	boundPattern = `(?:` + charPattern + `|[\w:-]*)`
)

var (
	implAtToken   = regexp.MustCompile(`^<impl at ` + spanPattern + `>`)
	anonToken     = regexp.MustCompile(`^(?:\{[\w-]+#\d+\}|promoted\[\d+\])`)
	spanTypeToken = regexp.MustCompile(`^\{[a-z -]+@[^{}]*?:\d+:\d+: \d+:\d+(?: \(#\d+\))?\}`)
	coroutineOpen = regexp.MustCompile(`^\{(?:static |async |gen |coroutine)[a-z -]*(?:@|body of )`)
	castToken     = regexp.MustCompile(`^\((?:PointerCoercion\([\w(), ]*\)|[A-Z][A-Za-z]+)\)$`)
	defIDToken    = regexp.MustCompile(`^DefId\(\d+:\d+ ~ [^()]*\)`)
	numberToken   = regexp.MustCompile(`^(?:0x[0-9a-fA-F]+|\d+(?:\.\d+)?(?:[Ee][+-]?\d+)?(?:_?[iuf](?:\d+|size))?)`)
	patternToken  = regexp.MustCompile(`^is (?:!null|\([^()]*\)|` + boundPattern + `\.\.=?` + boundPattern + `)`)
	twinNumber    = regexp.MustCompile(`^#\d+`)
	charToken     = regexp.MustCompile(`^` + charPattern)
	lifetimeToken = regexp.MustCompile(`^'(?:\{\w+\}|[\pL\pN_#^?]+)`)
)

var longPunct = []string{"{closure@", "<uninit>", "::", "->", "=>", "..=", "...", ".."}

// tokenize splits one line's code, and checks that its brackets match.
func tokenize(text string) ([]lexer.Token, error) {
	var tokens []lexer.Token
	var open brackets
	for at := 0; at < len(text); {
		if text[at] == ' ' {
			at++
			continue
		}
		kind, size := scanToken(text, at)
		if size == 0 {
			return nil, errors.New("a string is not closed")
		}
		token := lexer.Token{Type: kind, Value: text[at : at+size], Pos: lexer.Position{Offset: at}}
		if err := open.track(token); err != nil {
			return nil, err
		}
		tokens = append(tokens, token)
		at += size
	}
	if len(open.closers) > 0 {
		return nil, fmt.Errorf("a %q is missing", open.closers[len(open.closers)-1])
	}
	return tokens, nil
}

// brackets tracks how deeply a line nests.
type brackets struct {
	closers  []byte
	angles   int
	prefixes int
}

func (b *brackets) track(token lexer.Token) error {
	if token.Type != tokPunct && token.Type != tokKeyword {
		return nil
	}
	switch token.Value {
	case "(":
		b.closers = append(b.closers, ')')
	case "[":
		b.closers = append(b.closers, ']')
	case "{", "{closure@":
		b.closers = append(b.closers, '}')
	case ")", "]", "}":
		last := len(b.closers) - 1
		if last < 0 || b.closers[last] != token.Value[0] {
			return fmt.Errorf("unexpected %q", token.Value)
		}
		b.closers = b.closers[:last]
	case "<":
		b.angles++
	case ">":
		b.angles = max(b.angles-1, 0)
	case "&", "*", "->", "dyn", "impl", "for":
		b.prefixes++
	}
	if len(b.closers)+b.angles > maxNesting || b.prefixes > maxPrefix {
		return errors.New("the line nests too deeply")
	}
	return nil
}

// scanToken returns the kind and length of the token at text[at:].
func scanToken(text string, at int) (lexer.TokenType, int) {
	rest := text[at:]
	first, width := utf8.DecodeRuneInString(rest)
	switch {
	case first == '"':
		return tokString, stringLength(rest, 1)
	case strings.HasPrefix(rest, `b"`):
		return tokBytes, stringLength(rest, 2)
	case '0' <= first && first <= '9':
		return tokNumber, len(numberToken.FindString(rest))
	case first == '(' && at > 0 && text[at-1] == ' ' && castToken.MatchString(rest):
		return tokCast, len(rest)
	}
	if kind, size := scanSpecial(rest); size > 0 {
		return kind, size
	}
	if isWordRune(first) {
		return scanWord(rest)
	}
	for _, punct := range longPunct {
		if strings.HasPrefix(rest, punct) {
			return tokPunct, len(punct)
		}
	}
	return tokPunct, width
}

// scanSpecial finds the tokens that hold free text, such as a file name.
func scanSpecial(rest string) (lexer.TokenType, int) {
	switch {
	case strings.HasPrefix(rest, "<impl at "):
		return tokAnon, len(implAtToken.FindString(rest))
	case strings.HasPrefix(rest, "DefId("):
		return tokDefID, len(defIDToken.FindString(rest))
	case strings.HasPrefix(rest, "is "):
		return tokPattern, len(patternToken.FindString(rest))
	case strings.HasPrefix(rest, "promoted["):
		return tokAnon, len(anonToken.FindString(rest))
	case rest[0] == '\'':
		if char := charToken.FindString(rest); char != "" {
			return tokChar, len(char)
		}
		return tokLifetime, len(lifetimeToken.FindString(rest))
	case rest[0] != '{':
		return 0, 0
	}
	if anon := anonToken.FindString(rest); anon != "" {
		return tokAnon, len(anon)
	}
	if coroutineOpen.MatchString(rest) {
		return tokOpaque, closing(rest, '{', '}') + 1
	}
	return tokOpaque, len(spanTypeToken.FindString(rest))
}

func scanWord(rest string) (lexer.TokenType, int) {
	start := 0
	if strings.HasPrefix(rest, "r#") {
		start = 2
	}
	size := len(rest)
	if end := strings.IndexFunc(rest[start:], func(r rune) bool { return !isWordRune(r) }); end >= 0 {
		size = start + end
	}
	if strings.HasPrefix(rest[size:], "#") {
		size += len(twinNumber.FindString(rest[size:]))
	}
	word, after := rest[:size], rest[size:]
	_, isLocal := numbered(word, "_")
	switch {
	case isLocal:
		return tokLocal, size
	case keywords[word]:
		return tokKeyword, size
	case word == "copy" || word == "deref_copy":
		// These are also legal function names, but a call has no space.
		if strings.HasPrefix(after, " _") || strings.HasPrefix(after, " (") {
			return tokKeyword, size
		}
	}
	return tokIdent, size
}

func isWordRune(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || (r >= utf8.RuneSelf && unicode.IsMark(r))
}

// stringLength returns the length of the literal whose contents start at from,
// or 0 if it is not closed.
func stringLength(text string, from int) int {
	for i := from; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return 0
}

// closing returns the index of the bracket that closes text[0], or -1.
func closing(text string, open, shut byte) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case open:
			depth++
		case shut:
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// numbered reads names such as _12, bb3 and alloc7.
func numbered(word, prefix string) (int, bool) {
	digits, ok := strings.CutPrefix(word, prefix)
	if !ok || digits == "" || len(digits) > 9 {
		return 0, false
	}
	n := 0
	for _, digit := range digits {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		n = n*10 + int(digit-'0')
	}
	return n, true
}
