package contract

import "slices"

// IsNoStd reports whether an attribute at the start of a crate's root says `no_std`, even under a
// `cfg_attr`. It reads the tokens that come before any mistake, which is for rustc to report.
func IsNoStd(source string) bool {
	tokens, _ := lexRust("", source)
	s := &scanner{tokens: tokens}
	for i := 1; ; i++ {
		if s.at(i).kind == clauseToken {
			continue
		}
		end := s.at(i + 2).partner
		if s.at(i).text != "#" || s.at(i+1).text != "!" || end == 0 {
			return false
		}
		if slices.ContainsFunc(tokens[i:end], func(t token) bool { return t.text == "no_std" }) {
			return true
		}
		i = end
	}
}
