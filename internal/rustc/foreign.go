package rustc

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

// LinkName returns the symbol of a function or static that an extern block of
// the crate or of a dependency declares, given its path as the dump prints it.
// It returns "" if there is no such declaration.
func (c *Crate) LinkName(ctx context.Context, path string) (string, error) {
	parsed, err := mir.ParsePath(path)
	if err != nil {
		return "", err
	}
	if c.Kind == SavedDump && (len(c.Dump.Lookup(path)) > 0 || isLibraryPath(parsed)) {
		return "", nil
	}
	v, err := c.namespace(ctx)
	if err != nil {
		return "", err
	}
	values := slices.DeleteFunc(v.lookup(parsed), func(d *decl) bool { return !d.isValue() })
	switch {
	case !slices.ContainsFunc(values, func(d *decl) bool { return d.foreign }):
		return "", nil
	case len(values) > 1:
		return "", ambiguous(path)
	}
	owner := values[0].outline.crate
	names, err := owner.linkNames.get(ctx, owner.readLinkNames)
	if err != nil {
		return "", err
	}
	name, ok := names[values[0].path]
	if !ok {
		return "", unknown("cannot find the link name of %s", path)
	}
	return name, nil
}

const stringLiteral = `"(?:[^"\\]|\\.)*"`

// hirToken finds what matters in HIR printed as source, and passes over other
// comments and strings.
var hirToken = regexp.MustCompile(`(?s)#\[attr\s*=\s*LinkName\s*\{name:\s*(` + stringLiteral + `)` +
	`|\b(?:fn|static(?:\s+mut)?)\s+((?:r#)?[\pL\pN_]+)` +
	`|/\*\s*hir_id: HirId\(DefId\(\d+:\d+ ~ \w+\[\w+\]::([^)]*)\)\.0\)\s*\*/` +
	`|/\*.*?\*/|//[^\n]*|'(?:\\.|")'|` + stringLiteral)

// readLinkNames maps the path of each foreign item to its symbol. Only this
// form of HIR has attributes. It prints the identity of an item after it.
func (c *Crate) readLinkNames(ctx context.Context) (map[string]string, error) {
	text, err := c.recompile(ctx, "link names", "-Zunpretty=hir,identified")
	if err != nil {
		return nil, err
	}
	names, pending, attribute := map[string]string{}, map[string]string{}, ""
	for _, m := range hirToken.FindAllStringSubmatch(string(text), -1) {
		switch literal, item, owner := m[1], m[2], m[3]; {
		case literal != "":
			attribute = literal
		case item != "":
			pending[item] = strings.TrimPrefix(item, "r#")
			if attribute != "" {
				pending[item], _ = mir.Unquote(attribute)
			}
			attribute = ""
		case strings.Contains(owner, "{extern#") && strings.HasSuffix(owner, "}"):
			for item, symbol := range pending {
				names[owner+"::"+item] = symbol
			}
			clear(pending)
		}
	}
	return names, nil
}

// GlobalAsm returns the global_asm! text of the crate and of each dependency
// that has any, with the operands filled in.
func (c *Crate) GlobalAsm(ctx context.Context) ([]string, error) {
	var texts []string
	for _, crate := range c.withDeps() {
		o, err := crate.declarations(ctx)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(o.decls, func(d *decl) bool { return d.kind == "GlobalAsm" }) {
			continue
		}
		g, err := crate.generate(ctx)
		if err != nil {
			return nil, err
		}
		texts = append(texts, g.module.asm)
	}
	return texts, nil
}
