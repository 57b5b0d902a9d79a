package contract

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Setting is what surrounds a place in its file. It tells why the compiler may make nothing of it.
type Setting struct {
	// Modules are the inline ones, the outermost first.
	Modules []string
	// Cfgs are the conditions on the place and on all that encloses it.
	Cfgs []Cfg
	// InMacro is set inside a macro's definition or arguments, and Definition inside the former.
	InMacro    bool
	Definition *Macro
}

// Macro is a `macro_rules!` definition, or a use of a macro.
type Macro struct {
	Name    string
	Span    kernel.Span
	Defines bool
	// Arguments is the start of the text between its brackets.
	Arguments string
	// Words are the identifiers there, and Uses the macros among them.
	Words, Uses []string
	// MarksKernel is set if a kernel's attribute, ABI or contract stands between its brackets.
	MarksKernel bool
	Setting
}

// Cfg is the predicate of a `#[cfg]`.
type Cfg struct {
	Text string
	// operator is all, any or not. Without one, option is as `rustc --print cfg` writes it.
	operator, option string
	operands         []Cfg
}

// Holds evaluates the predicate under the options that `rustc --print cfg` lists.
func (c Cfg) Holds(options []string) bool {
	holds := func(operand Cfg) bool { return operand.Holds(options) }
	switch c.operator {
	case "all":
		return !slices.ContainsFunc(c.operands, func(operand Cfg) bool { return !holds(operand) })
	case "any":
		return slices.ContainsFunc(c.operands, holds)
	case "not":
		return !slices.ContainsFunc(c.operands, holds)
	}
	return c.option == "true" || slices.Contains(options, c.option)
}

func (s *scanner) cfg(tokens [2]int) Cfg {
	c := Cfg{Text: s.textOf(tokens)}
	if s.at(tokens[0]+1).text == "(" {
		c.operator = s.at(tokens[0]).text
		for _, operand := range s.commaItems(tokens[0] + 1) {
			c.operands = append(c.operands, s.cfg(operand))
		}
		return c
	}
	for _, t := range s.tokens[tokens[0]:tokens[1]] {
		c.option += t.text
	}
	return c
}

// region is a stretch of tokens that a module, a condition or a macro governs.
type region struct {
	end    int
	module string
	cfgs   []Cfg
	macro  *Macro
	// isBranch is set in `cfg_if!`, whose `else` has the opposite condition.
	isBranch bool
}

// enter closes the regions that have ended, and opens those that start with an item.
func (s *scanner) enter(p preamble, keyword int) {
	var otherwise []region
	for _, r := range s.regions {
		if r.end == p.start-1 && s.at(p.start).text == "else" && r.isBranch && len(r.cfgs) == 1 {
			negated := Cfg{Text: "not(" + r.cfgs[0].Text + ")", operator: "not", operands: r.cfgs}
			otherwise = append(otherwise, region{end: s.itemEnd(p.start, ";"), cfgs: []Cfg{negated}})
		}
	}
	s.regions = append(slices.DeleteFunc(s.regions, func(r region) bool { return r.end < p.start }), otherwise...)
	for i := p.start; i < p.end; i = max(i, s.at(i).partner) + 1 {
		if s.at(i).text == "[" {
			s.enterCfg(i, func() int { return s.itemEnd(p.end, ";", "{") })
		}
	}
	if p.start != keyword {
		return // the scan comes to the keyword next
	}
	switch t, next, third := s.at(keyword), s.at(keyword+1), s.at(keyword+2); {
	case t.text == "#" && next.text == "!" && third.text == "[":
		s.enterCfg(keyword+2, func() int { return s.itemEnd(keyword) })
	case t.text == "mod" && third.text == "{":
		s.regions = append(s.regions, region{end: third.partner, module: plainName(next.text)})
	case t.text == "macro_rules" && next.text == "!" && s.at(keyword+3).partner > 0:
		s.enterMacro(&Macro{Name: plainName(third.text), Defines: true}, keyword, keyword+3)
	case t.kind == wordToken && next.text == "!" && third.partner > 0 && !slices.Contains(beforeNegation, t.text):
		s.enterMacro(&Macro{Name: plainName(t.text)}, keyword, keyword+2)
	}
}

var beforeNegation = []string{"if", "while", "match", "return", "in", "break"}

// enterCfg opens a region if the attribute whose bracket is at open is a `cfg`.
func (s *scanner) enterCfg(open int, end func() int) {
	if s.at(open+1).text == "cfg" && s.at(open+2).text == "(" {
		r := region{end: end(), isBranch: s.at(max(open-2, 0)).text == "if"}
		for _, predicate := range s.commaItems(open + 2) {
			r.cfgs = append(r.cfgs, s.cfg(predicate))
		}
		s.regions = append(s.regions, r)
	}
}

func (s *scanner) enterMacro(m *Macro, name, open int) {
	end := s.at(open).partner
	m.Span, m.Setting = between(s.file, s.at(name), s.at(end)), s.setting()
	const shownTokens = 12
	if m.Arguments = s.textOf([2]int{open + 1, min(end, open+1+shownTokens)}); end > open+1+shownTokens {
		m.Arguments += " ..."
	}
	for i := open; i < end; i++ {
		if t := s.at(i); t.kind == wordToken && s.at(i+1).text == "!" {
			m.Uses = append(m.Uses, plainName(t.text))
		} else if t.kind == wordToken {
			m.Words = append(m.Words, plainName(t.text))
		}
	}
	s.source.Macros, s.regions = append(s.source.Macros, m), append(s.regions, region{end: end, macro: m})
}

// itemEnd finds the end of the first of some tokens with their brackets, or else of the enclosing brackets.
func (s *scanner) itemEnd(i int, last ...string) int {
	for ; i < len(s.tokens) && !strings.Contains(")]}", s.at(i).text); i = max(i, s.at(i).partner) + 1 {
		if slices.Contains(last, s.at(i).text) {
			return max(i, s.at(i).partner)
		}
	}
	return i
}

func (s *scanner) setting() Setting {
	var all Setting
	for _, r := range s.regions {
		all.Cfgs, all.InMacro = append(all.Cfgs, r.cfgs...), all.InMacro || r.macro != nil
		if r.module != "" {
			all.Modules = append(all.Modules, r.module)
		}
		if r.macro != nil && r.macro.Defines {
			all.Definition = r.macro
		}
	}
	return all
}

// noteKernel tells the enclosing macros if what has been read of a function makes it a kernel.
func (s *scanner) noteKernel(f *Function) {
	for _, r := range s.regions {
		if r.macro != nil && f.IsKernel() {
			r.macro.MarksKernel = true
		}
	}
}

// matcher passes over the pattern of a macro's rule, which declares nothing.
func (s *scanner) matcher(open int) (end int, found bool) {
	end = s.at(open).partner
	if end == 0 || s.at(end+1).text != "=" || s.at(end+2).text != ">" {
		return 0, false
	}
	found = slices.ContainsFunc(s.regions, func(r region) bool {
		return r.macro != nil && r.macro.Defines && (s.at(open-1).partner == r.end || s.at(open-1).text == ";" && open < r.end)
	})
	return end + 1, found
}
