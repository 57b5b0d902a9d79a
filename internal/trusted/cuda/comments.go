package cuda

import (
	"maps"
	"math/big"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

var (
	commentOrLiteral = regexp.MustCompile(`//[^\n]*|/\*(?s:.*?)\*/|R"\w*\((?s:.*?)\)\w*"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'`)
	directive        = regexp.MustCompile(`(?m)^[ \t]*#(?:[^\n]*\\\r?\n)*[^\n]*`)
	// definition matches a kernel from its `__global__` to its body, and declaredName the last word before a parenthesis.
	definition   = regexp.MustCompile(`\b__global__\b[^;{}]*\{`)
	declaredName = regexp.MustCompile(`(?s)\bvoid\b(?:\s+__\w+__\s*\([^{]*?\))*\s+([\w:]+)`)
	startsLoop   = regexp.MustCompile(`^\s*(for|while|do)\b`)
	clauseLine   = regexp.MustCompile(`//@[ \t]*(` + strings.Join(contract.ClauseWords, "|") + `)`)
	doxygenGroup = regexp.MustCompile(`^//@\s*[{}]\s*$`)
	pragma       = regexp.MustCompile(`^\s*#\s*pragma\b`)
	renumbering  = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*(line\b|\d)`)
	// plainList matches a template's parameters or arguments, if no comma among them can be nested.
	plainList = regexp.MustCompile(`^\s*[\w:]+\s*<([^<>().]*)>`)
)

// source is a file of C++ in lines, with its code and its line comments apart.
type source struct {
	code, comments []string
}

func readSource(text string) source {
	s := source{comments: make([]string, strings.Count(text, "\n")+1)}
	code := []byte(text)
	blank := func(match []int) {
		for i := match[0]; i < match[1]; i++ {
			if code[i] != '\n' {
				code[i] = ' '
			}
		}
	}
	line, counted := 0, 0
	for _, match := range commentOrLiteral.FindAllStringIndex(text, -1) {
		line, counted = line+strings.Count(text[counted:match[0]], "\n"), match[0]
		if found := text[match[0]:match[1]]; found[0] == '/' && !doxygenGroup.MatchString(found) {
			for i, comment := range lineByLine(found) {
				s.comments[line+i] += comment
			}
		}
		blank(match)
	}
	for _, match := range directive.FindAllIndex(code, -1) {
		isPragma := pragma.Match(code[match[0]:match[1]])
		// No clause reaches across any other, since cuq does not know what an `#if` leaves out.
		if blank(match); !isPragma {
			code[match[0]] = '#'
		}
	}
	s.code = strings.Split(string(code), "\n")
	return s
}

// lineByLine makes each line of a comment one of Rust's, so that a clause in the wrong kind of comment is noticed.
func lineByLine(comment string) []string {
	body, isBlock := strings.CutPrefix(comment, "/*")
	if !isBlock {
		return []string{comment}
	}
	lines := strings.Split(strings.ReplaceAll(strings.TrimSuffix(body, "*/"), "/*", "/ *"), "\n")
	for i, line := range lines {
		if line = strings.TrimLeft(line, " \t*"); strings.HasPrefix(body, "@") {
			line = "@" + line
		}
		lines[i] = "/* " + line + " */"
	}
	return lines
}

// readContracts gives each kernel the `//@` lines above it, and lists the kernels of the compiled file that have no code.
func (u *unit) readContracts(compiled string) error {
	u.Sources = map[string]*contract.Source{}
	for _, file := range u.Files {
		saved, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		text := textfile.Decode(saved)
		if file != compiled && !clauseLine.MatchString(text) && !slices.ContainsFunc(u.Kernels, func(k declaration) bool { return k.Span.File == file }) {
			continue
		}
		if at := renumbering.FindStringIndex(text); at != nil && clauseLine.MatchString(text) {
			span := kernel.Span{File: file, Line: 1 + strings.Count(text[:at[0]], "\n"), Column: 1}
			return &contract.Error{Span: span, Message: "`#line` hides which kernel a `//@` line stands above; write the contracts in a cuq.toml"}
		}
		if err := u.readContractsIn(file, readSource(text)); err != nil {
			return err
		}
	}
	return nil
}

func (u *unit) readContractsIn(file string, s source) error {
	declared := map[int]bool{}
	for _, k := range u.Kernels {
		if k.Span.File == file && k.Span.Line <= len(s.code) {
			declared[k.Span.Line-1] = true
		}
	}
	code := strings.Join(s.code, "\n")
	for _, match := range definition.FindAllStringIndex(code, -1) {
		first, last := strings.Count(code[:match[0]], "\n"), strings.Count(code[:match[1]], "\n")
		if !slices.ContainsFunc(slices.Collect(maps.Keys(declared)), func(line int) bool { return first <= line && line <= last }) {
			name := "__global__"
			if found := declaredName.FindStringSubmatch(code[match[0]:match[1]]); found != nil {
				name = found[1]
			}
			declared[first], u.Unbuilt = true, append(u.Unbuilt, Unbuilt{Name: name, Why: "nvcc emits no code for it: it is a template without an instance, or an `#if` leaves it out", Span: kernel.Span{File: file, Line: first + 1}})
		}
	}
	starts := map[int]int{}
	for line := range declared {
		starts[line] = s.startOf(line, declared)
	}
	scanned, err := contract.Scan(file, s.outline(slices.Collect(maps.Values(starts))))
	if err != nil {
		return err
	}
	for i, k := range u.Kernels {
		if start, isHere := starts[k.Span.Line-1]; isHere && k.Span.File == file {
			u.Kernels[i].Contract = scanned.FunctionAt(start+1, 0).Contract
			u.Kernels[i].Constants = templateNumbers(strings.Join(s.code[start:k.Span.Line], " "), k.Written)
		}
	}
	u.Sources[file] = scanned
	return nil
}

// templateNumbers pairs the parameters in a template's header with the numbers in an instance's name.
// The debug information has neither.
func templateNumbers(header, instance string) map[string]*big.Int {
	formal, actual, numbers := plainList.FindStringSubmatch(header), plainList.FindStringSubmatch(instance), map[string]*big.Int{}
	if formal == nil || actual == nil || strings.Count(formal[1], ",") != strings.Count(actual[1], ",") {
		return nil
	}
	for i, argument := range strings.Split(actual[1], ",") {
		parameter, _, _ := strings.Cut(strings.Split(formal[1], ",")[i], "=")
		if value, isNumber := new(big.Int).SetString(strings.TrimRight(strings.TrimSpace(argument), "UL"), 10); isNumber {
			if words := strings.Fields(parameter); len(words) > 1 {
				numbers[words[len(words)-1]] = value
			}
		}
	}
	return numbers
}

// startOf is the first line of the declaration whose name is on a line.
func (s source) startOf(line int, declared map[int]bool) int {
	for ; line > 0 && !declared[line-1]; line-- {
		if above := strings.TrimSpace(s.code[line-1]); above == "" || above == "#" || strings.ContainsAny(above[len(above)-1:], ";{}") {
			break
		}
	}
	return line
}

// outline is Rust with the file's comments, in which only the kernels and the loops are left of its code.
// So the rules for comments are those of Rust's kernels.
func (s source) outline(starts []int) string {
	lines := make([]string, len(s.code))
	for i, code := range s.code {
		switch {
		case slices.Contains(starts, i):
			lines[i] = "#[kernel] fn kernel() {}"
		case startsLoop.MatchString(code):
			lines[i] = "loop {}"
		case strings.TrimSpace(code) != "":
			lines[i] = ";"
		}
		lines[i] += s.comments[i]
	}
	return strings.Join(lines, "\n")
}
