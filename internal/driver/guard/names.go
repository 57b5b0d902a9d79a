package guard

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	word     = regexp.MustCompile(`[\pL\pN\pM_]+`)
	keywords = strings.Fields(`abstract as async await become box break const continue do dyn else enum extern
		false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return static
		struct trait true try type typeof unsafe unsized use virtual where while yield`)
	// reserved cannot be raw identifiers, or are values that the module uses.
	reserved = []string{"_", "self", "Self", "super", "crate", "Some", "None", "Ok", "Err"}
)

// joined makes one word of a path such as `view.rows` or `scale::<f32>`.
func joined(path string) string {
	name := strings.Join(word.FindAllString(strings.ReplaceAll(path, "r#", ""), -1), "_")
	if name == "" || unicode.IsDigit([]rune(name)[0]) {
		return "_" + name
	}
	return name
}

// namespace holds the names that are taken.
type namespace map[string]bool

// fresh returns a Rust identifier for a path, which it has not returned before.
func (taken namespace) fresh(path string) string {
	name := joined(path)
	for n := 2; taken[name] || slices.Contains(reserved, name); n++ {
		name = fmt.Sprint(joined(path), "_", n)
	}
	if taken[name] = true; slices.Contains(keywords, name) {
		return "r#" + name
	}
	return name
}

// functionNames gives each guard the first of its spellings that no other kernel shares.
func functionNames(guards []*Guard) []string {
	uses := map[string]int{}
	for _, g := range guards {
		for _, name := range slices.Compact(g.spellings()) {
			uses[name]++
		}
	}
	names, taken := make([]string, len(guards)), namespace{}
	for i, g := range guards {
		spellings := g.spellings()
		index := slices.IndexFunc(spellings, func(name string) bool { return uses[name] == 1 })
		if index < 0 {
			index = len(spellings) - 1
		}
		names[i] = taken.fresh(spellings[index])
	}
	return names
}

// spellings are the kernel's own name, its path, and its path with its crate.
func (g *Guard) spellings() []string {
	path, generics, _ := strings.Cut(g.kernel.Name, "::<")
	own := path[strings.LastIndex(path, ":")+1:]
	return []string{joined(own + " " + generics), joined(g.kernel.Name), joined(g.crate + " " + g.kernel.Name)}
}

// printable escapes line breaks, and the invisible characters at which rustc balks.
func printable(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, `\u{%x}`, r)
		}
	}
	return escaped.String()
}

// quoted is a Rust string literal.
func quoted(text string) string {
	return `"` + printable(strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text)) + `"`
}
