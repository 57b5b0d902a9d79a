package mir

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

// Parse indexes the text of a dump: the output of --emit=mir, or files that
// -Zdump-mir wrote. File names it in errors.
func Parse(file string, text []byte) (*Dump, error) {
	d := &Dump{File: file, byName: map[string][]*Item{}, allocs: map[int]*Alloc{}}
	if err := d.index(file, text); err != nil {
		return nil, err
	}
	return d, nil
}

// Include indexes one more file of a dump that rustc split, as -Zdump-mir does.
// Call it before the dump is used.
func (d *Dump) Include(file string, text []byte) error { return d.index(file, text) }

// cursor walks over lines.
type cursor struct {
	file string
	text string
	at   int // offset of the next line
	line int // number of the line last returned
}

func (c *cursor) next() (string, bool) {
	if c.at >= len(c.text) {
		return "", false
	}
	line, _, _ := strings.Cut(c.text[c.at:], "\n")
	c.at = min(c.at+len(line)+1, len(c.text))
	c.line++
	return strings.TrimSuffix(line, "\r"), true
}

// skipTo moves past the next line that equals end. No line inside an item can
// equal its closing brace, since an asm! template prints its braces doubled.
func (c *cursor) skipTo(end string) bool {
	for {
		if line, ok := c.next(); !ok || line == end {
			return ok
		}
	}
}

func (c *cursor) errorAt(line int, format string, args ...any) *SyntaxError {
	return &SyntaxError{File: c.file, Line: line, Message: fmt.Sprintf(format, args...)}
}

func (c *cursor) errorf(format string, args ...any) *SyntaxError {
	return c.errorAt(c.line, format, args...)
}

var allocHeader = regexp.MustCompile(`^alloc(\d{1,9}) \((.*)\)( \{\}?)?$`)

func (d *Dump) index(file string, text []byte) error {
	c := &cursor{file: file, text: textfile.Decode(text)}
	d.texts = append(d.texts, c.text)
	forConstEval := false
	for {
		start := *c
		line, ok := c.next()
		switch {
		case !ok:
			return nil
		case line == "// MIR FOR CTFE":
			forConstEval = true
		case strings.TrimSpace(line) == "" || strings.HasPrefix(line, "//") || line[0] == '|':
		case strings.HasPrefix(line, "alloc") && allocHeader.MatchString(line):
			if err := d.readAlloc(c, allocHeader.FindStringSubmatch(line)); err != nil {
				return err
			}
		default:
			item, err := readItem(c, line)
			if err != nil {
				return err
			}
			if !forConstEval {
				item.Dump, item.source = d, start
				d.Items = append(d.Items, item)
				d.byName[item.Name] = append(d.byName[item.Name], item)
			}
			forConstEval = false
		}
	}
}

var itemKeywords = []struct {
	prefix  string
	kind    ItemKind
	mutable bool
}{
	{"fn ", ItemFn, false},
	{"static mut ", ItemStatic, true},
	{"static ", ItemStatic, false},
	{"const ", ItemConst, false},
	{"", ItemConst, false},
}

// readItem reads an item's name, and moves past its body.
func readItem(c *cursor, header string) (*Item, error) {
	item := &Item{Line: c.line}
	for _, keyword := range itemKeywords {
		if rest, ok := strings.CutPrefix(header, keyword.prefix); ok {
			item.Kind, item.Mutable = keyword.kind, keyword.mutable
			item.Name = rest[:nameLength(rest)]
			item.signature = rest[len(item.Name):]
			break
		}
	}
	opener := ": "
	if item.Kind == ItemFn {
		opener = "("
	}
	hasBlocks := strings.HasSuffix(header, " {")
	oneLine := item.Kind != ItemFn && strings.HasSuffix(header, ";")
	if item.Name == "" || !strings.HasPrefix(item.signature, opener) || (!hasBlocks && !oneLine) {
		return nil, c.errorf("expected a MIR function, constant or static, found %s", excerpt(header))
	}
	if hasBlocks && !c.skipTo("}") {
		return nil, c.errorAt(item.Line, "the body of %s does not end; is the dump cut short?", item.Name)
	}
	return item, nil
}

// nameLength returns the length of the path that starts an item's header.
func nameLength(header string) int {
	depth := 0
	for i := 0; i < len(header); i++ {
		rest := header[i:]
		switch {
		case strings.HasPrefix(rest, "<impl at "):
			i += max(len(implAtToken.FindString(rest))-1, 0)
		case strings.HasPrefix(rest, "->") || strings.HasPrefix(rest, "::"):
			i++
		case rest[0] == '<':
			depth++
		case rest[0] == '>':
			depth--
		case depth == 0 && strings.IndexByte("(: ", rest[0]) >= 0:
			return i
		}
	}
	return len(header)
}

func excerpt(text string) string { return fmt.Sprintf("%.60q", strings.TrimSpace(text)) }
