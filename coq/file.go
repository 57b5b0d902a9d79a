package coq

import (
	"fmt"
	"strings"
)

// File is a Coq source file. Its text depends only on what was added to it, and in which order.
type File struct {
	// Predefined tells which numerals the file's imports already define under [Number.Name]. It may be nil.
	Predefined func(Number) bool

	sentences []sentence
}

// sentence is text, then a term if there is one, then more text.
type sentence struct {
	before string
	term   Term
	after  string
}

// Comment adds a comment. Any text is safe.
func (f *File) Comment(text string) { f.Command(comment(text)) }

// Command adds a line as it stands.
func (f *File) Command(text string) { f.sentences = append(f.sentences, sentence{before: text + "\n"}) }

// Define adds a definition. The numerals and shared terms that it needs are defined above it.
func (f *File) Define(name Ident, typ, body Term) {
	f.sentences = append(f.sentences, sentence{fmt.Sprintf("Definition %s : %s := ", name, Show(typ)), body, ".\n\n"})
}

// Theorem adds a theorem, with the tactics that prove it.
func (f *File) Theorem(name Ident, statement Term, tactics ...string) {
	f.Command(fmt.Sprintf("Theorem %s : %s.\nProof. %s. Qed.\n", name, Show(statement), strings.Join(tactics, ". ")))
}

// String prints the file.
func (f *File) String() string {
	p := newPrinter(f.Predefined)
	for _, s := range f.sentences {
		p.count(s.term)
	}
	for _, s := range f.sentences {
		text := s.before
		if s.term != nil {
			text += p.text(s.term)
		}
		p.out.WriteString(text + s.after)
	}
	return strings.TrimRight(p.out.String(), "\n") + "\n"
}

// Show prints a term on its own, with literal numerals and nothing shared.
func Show(term Term) string {
	p := newPrinter(nil)
	p.standalone = true
	return p.text(term)
}

// Coq nests comments and reads strings inside them, and Rust is full of `(*` and of quotes.
var defuser = strings.NewReplacer("*)", "* )", `"`, "'", "\n", " ", "\r", " ")

func comment(text string) string {
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "?"), "(*", "( *")
	return "(* " + defuser.Replace(text) + " *)"
}
