// Package byhand reads and starts the Coq files in which people finish a proof. Start with
// [Read]: [Sources.Invariants] gives hints for the search, and [Sources.WithStubs] a file to go on with.
//
// Nothing here is trusted. A misread invariant is a bad hint, which costs a proof at worst.
package byhand

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

// Sources are the files of one kernel's proofs, each after those that it requires. The last is the kernel's own.
type Sources []judge.File

var (
	word        = regexp.MustCompile(`[\pL_][\pL\pN_']*`)
	requirement = regexp.MustCompile(`\b(?:From\s+Proofs\s+)?Require\s(?:[^.]|\.\S)*`)
)

// Read returns the named file in a crate's [judge.ProofsDir] with those that it requires, or nothing if there
// is no such file. It takes sources only, so nothing that was compiled elsewhere is trusted.
func Read(crate, name string) (Sources, error) {
	var all Sources
	seen := map[string]bool{}
	var visit func(name string) error
	visit = func(name string) error {
		if seen[name] {
			return nil
		}
		seen[name] = true
		text, err := textfile.Read(os.DirFS(filepath.Join(crate, judge.ProofsDir)), name+".v")
		if errors.Is(err, os.ErrNotExist) {
			return nil
		}
		file := judge.File{Name: name, Text: text}
		for _, need := range requiresOf(file) {
			err = errors.Join(err, visit(need))
		}
		all = append(all, file)
		return err
	}
	if info, err := os.Stat(filepath.Join(crate, judge.ProofsDir)); err == nil && !info.IsDir() {
		return nil, nil
	}
	if err := visit(name); err != nil {
		return nil, err
	}
	return all, nil
}

// Path is where a crate keeps the file with this name.
func Path(crate, name string) string { return filepath.Join(crate, judge.ProofsDir, name+".v") }

func codeOf(f judge.File) string {
	code, _ := coq.Uncomment(f.Text) // Coq reports a comment that is not closed
	return code
}

// requiresOf lists the words that may name another of the files.
func requiresOf(f judge.File) (names []string) {
	for _, command := range requirement.FindAllString(codeOf(f), -1) {
		words := word.FindAllString(command, -1)
		for i, name := range words {
			if i > 0 && words[i-1] == "Proofs" || i > 2 && strings.HasPrefix(command, "From") {
				names = append(names, name)
			}
		}
	}
	return names
}

func (s Sources) own() judge.File {
	if len(s) == 0 {
		return judge.File{}
	}
	return s[len(s)-1]
}

// Has reports whether the kernel's own file uses a name outside its comments.
func (s Sources) Has(name string) bool { return has(s.own(), name) }

func has(f judge.File, name string) bool {
	return slices.Contains(word.FindAllString(codeOf(f), -1), name)
}

// Mention reports whether any of the files uses the first part of a library's logical name.
func (s Sources) Mention(library string) bool {
	first, _, _ := strings.Cut(library, ".")
	return slices.ContainsFunc(s, func(f judge.File) bool { return has(f, first) })
}
