package mir

import (
	"regexp"
	"slices"
	"strings"
)

// Two blocks of one function can each declare an item K. A dump prints both as f::K, and only with
// -Zverbose-internals as f::K and f::K#1. That form has another syntax, but the same lines.

var itemNumber = regexp.MustCompile(`#\d+$`)

// Unnumbered returns a segment's name without the number that [Dump.Distinguish] gives it.
func Unnumbered(name string) string {
	if !strings.Contains(name, "#") {
		return name
	}
	return itemNumber.ReplaceAllString(name, "")
}

// Distinguish returns a copy of the dump in which twins have rustc's numbers, as in f::K#0 and
// f::K#1. Twins lists the last two segments of their paths, and verbose is the same dump as
// -Zverbose-internals prints it. A use whose number is in doubt gets none.
func (d *Dump) Distinguish(twins []string, verbose []byte) (*Dump, error) {
	lines, hints := strings.Split(strings.Join(d.texts, ""), "\n"), strings.Split(string(verbose), "\n")
	if len(lines) != len(hints) {
		return d, nil
	}
	for _, twin := range twins {
		parent, name, _ := strings.Cut(twin, "::")
		use := regexp.MustCompile(regexp.QuoteMeta(parent) + `(?:#\d+)?::(?:r#)?` + regexp.QuoteMeta(name) + `([\pL\pM\pN_]*)(#\d+)?`)
		for i, line := range lines {
			if strings.Contains(line, name) {
				lines[i] = withNumbers(use, line, hints[i])
			}
		}
	}
	return Parse(d.File, []byte(strings.Join(lines, "\n")))
}

// withNumbers numbers the uses in a line, if those in its verbose form all have one number.
func withNumbers(use *regexp.Regexp, line, hint string) string {
	code, _, _ := strings.Cut(line, `"`)
	var numbers []string
	for _, match := range use.FindAllStringSubmatch(hint, -1) {
		if match[1] == "" {
			numbers = append(numbers, max(match[2], "#0"))
		}
	}
	if numbers = slices.Compact(numbers); len(numbers) != 1 {
		return line
	}
	return use.ReplaceAllStringFunc(code, func(text string) string {
		if match := use.FindStringSubmatch(text); match[1]+match[2] != "" {
			return text // a longer name, or one that has its number
		}
		return text + numbers[0]
	}) + line[len(code):]
}
