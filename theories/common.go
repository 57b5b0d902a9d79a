package theories

import (
	"context"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// commonModules are those that the modules of most kernels require.
const commonModules = "Numerals Witness CheckerProof MovementProof Soundness Compiled Fitting Ends"

var requirement = regexp.MustCompile(`From Cuq Require (?:Import |Export )?([^.]*)\.`)

// BuildCommon is [Copy.Build], but on a first run it compiles only what most kernels need. The
// result is then [Library.Partial].
func (c Copy) BuildCommon(ctx context.Context, progress func(string)) (*Library, error) {
	whole, err := locate(ctx, c.audited(), "")
	if err != nil {
		return nil, err
	}
	if modified := len(c.Changes()) > 0; modified || whole.exists() {
		library, err := whole.build(ctx, progress)
		if err == nil {
			library.modified = modified
		}
		return library, err
	}
	library, err := whole.of(c.common()).build(ctx, progress)
	if err == nil {
		library.Partial = true
	}
	return library, err
}

// Cached is the folder in which the cache has the most of this copy compiled, or "". It compiles nothing.
func (c Copy) Cached(ctx context.Context) string {
	whole, err := locate(ctx, c.audited(), "")
	if err != nil {
		return ""
	}
	for _, e := range []entry{whole, whole.of(c.common())} {
		if e.exists() {
			return filepath.Join(e.root, e.key)
		}
	}
	return ""
}

func (c Copy) common() Copy {
	common := c.closure(commonModules)
	common[auditFile] = audit(common)
	return common
}

// closure keeps the modules named, and all that they require.
func (c Copy) closure(modules string) Copy {
	files, kept := c.modules(), Copy{}
	var keep func(modules string)
	keep = func(modules string) {
		for module := range strings.FieldsSeq(modules) {
			if file := files[module]; kept[file] == "" {
				kept[file] = c[file]
				for _, match := range requirement.FindAllStringSubmatch(c[file], -1) {
					keep(match[1])
				}
			}
		}
	}
	keep(modules)
	return kept
}

// modules gives each module's file.
func (c Copy) modules() map[string]string {
	files := map[string]string{}
	for file := range c {
		files[strings.TrimSuffix(path.Base(file), ".v")] = file
	}
	return files
}
