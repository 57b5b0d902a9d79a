package cuda

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

// Tree is what the cuq.toml files in a folder say about the C++ there.
type Tree struct {
	// Listed are the files that some `[cuda]` names, and Unlisted the other .cu files.
	Listed   []string
	Unlisted []Unbuilt
}

// Survey takes the files of a folder, with absolute paths. A mistake in a cuq.toml that lists none is left to whoever reads it.
func Survey(files []string) (tree Tree, err error) {
	for _, file := range lists.Filter(files, func(file string) bool { return filepath.Base(file) == contract.ConfigName }) {
		dir := filepath.Dir(file)
		config, mistake := readConfig(dir)
		if mistake != nil {
			if mayListFiles(dir) {
				return tree, mistake
			}
			continue
		}
		for _, pattern := range config.CUDA.Files {
			one := contract.CUDA{Files: []string{pattern}}
			matches := lists.Filter(files, func(file string) bool { return filepath.Ext(file) == ".cu" && one.Lists(dir, file) })
			if len(matches) == 0 {
				return tree, &contract.Error{Span: config.CUDA.Span, Message: fmt.Sprintf("`%s` is no .cu file below this folder", pattern)}
			}
			for _, match := range matches {
				if chosen, _, err := configFor(match); err == nil && chosen != dir {
					return tree, &contract.Error{Span: config.CUDA.Span, Message: fmt.Sprintf("`%s` takes its flags and contracts from %s, and not from here", match, chosen)}
				}
			}
			tree.Listed = lists.AppendNew(tree.Listed, matches...)
		}
	}
	for _, file := range files {
		if filepath.Ext(file) == ".cu" && !slices.Contains(tree.Listed, file) {
			why := "it is CUDA C++ that no `[cuda]` in a cuq.toml lists among its `files`"
			tree.Unlisted = append(tree.Unlisted, Unbuilt{Name: filepath.Base(file), Why: why, Span: kernel.Span{File: file, Line: 1}})
		}
	}
	return tree, nil
}

func textOf(file string) string {
	saved, _ := os.ReadFile(file) // one that cannot be read has no words
	return textfile.Decode(saved)
}

// Strays returns the error for an entry of the cuq.toml that names none of these kernels, and cannot be meant
// for one of some other files: it is a glob, or its name is in such a file.
func (l *Listing) Strays(names, otherFiles []string) error {
	for _, unbuilt := range l.Unbuilt {
		names = append(slices.Clip(names), unbuilt.Name)
	}
	strays := &contract.Config{Entries: lists.Filter(l.Config.Entries, func(e contract.Entry) bool {
		word, _, _ := strings.Cut(e.Name, "<")
		word = strings.TrimSuffix(word, "::")
		word = word[strings.LastIndex(word, ":")+1:]
		return len(e.Matches(names)) == 0 && !slices.ContainsFunc(otherFiles, func(file string) bool { return e.IsGlob() || strings.Contains(textOf(file), word) })
	})}
	_, err := strays.Match(nil)
	return err
}
