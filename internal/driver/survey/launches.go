package survey

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

// Launch is a call that the text takes for one.
type Launch struct {
	// File is absolute.
	File string
	Line int
	// Names are those that its kernel may have.
	Names []string
}

var (
	lineComment = regexp.MustCompile(`(?m)(^|\s)//.*`)
	quotedName  = regexp.MustCompile(`"(\w+)"`)
	launchCall  = regexp.MustCompile(`\.launch(?:_cooperative|_on_stream)?\(\s*[^)\s]|\b(?:cuda_)?launch(?:_async)?!\s*[({]|\bcuLaunch\w*Kernel\w*\(` +
		`|\.(\w+?)(?:_unchecked)?(?:::<.*>)?\(\s*[&(]*[\w.]*stream\b`)
)

// BareName is a kernel's path without its modules and its generic arguments.
func BareName(path string) string {
	path, _, _ = strings.Cut(path, "::<")
	return path[strings.LastIndex(path, ":")+1:]
}

// Launches skims the package in a folder. Generated has the paths of the kernels that methods of their names launch.
func Launches(dir string, generated []string) (all []Launch) {
	for _, file := range rustc.SourceTree(dir) {
		if filepath.Ext(file) != ".rs" || rustc.PackageOf(file) != dir {
			continue
		}
		saved, _ := os.ReadFile(file) // nothing can be built from it either
		text := lineComment.ReplaceAllString(string(saved), "$1")
		var quoted []string
		for _, match := range quotedName.FindAllStringSubmatch(text, -1) {
			quoted = append(quoted, match[1])
		}
		for _, match := range launchCall.FindAllStringSubmatchIndex(text, -1) {
			l := Launch{file, 1 + strings.Count(text[:match[0]], "\n"), quoted}
			if match[2] >= 0 {
				if l.Names = []string{text[match[2]:match[3]]}; !slices.ContainsFunc(generated, func(path string) bool { return BareName(path) == l.Names[0] }) {
					continue
				}
			}
			all = append(all, l)
		}
	}
	return all
}
