package rustc

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

func (c compiled) LinkName(ctx context.Context, path string) (string, error) {
	parsed, err := mir.ParsePath(path)
	if err != nil {
		return "", err
	}
	v, err := c.crate.namespace(ctx)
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
	owner := values[0].index.crate
	found, err := owner.attributes.get(ctx, owner.readAttributes)
	if err != nil {
		return "", err
	}
	name, ok := found.linkNames[values[0].path]
	if !ok {
		return "", unknown("cannot find the link name of %s", path)
	}
	return name, c.crate.refuseDefinition(ctx, name)
}

// refuseDefinition fails if a crate exports the symbol, since a call then runs that code and no library's.
func (c *Crate) refuseDefinition(ctx context.Context, symbol string) error {
	if strings.HasPrefix(symbol, "llvm.") { // no crate can define these
		return nil
	}
	for _, crate := range c.Near() {
		found, err := crate.attributes.get(ctx, crate.readAttributes)
		if err != nil {
			return err
		}
		if found.exports[symbol] {
			return unknown("%s defines the symbol %s itself; call that function by its path", crate.Name, symbol)
		}
	}
	return nil
}

// AddressSpace returns the number that Rust-CUDA's `#[address_space]` gives a static, or zero.
func (c *Crate) AddressSpace(ctx context.Context, static string) (int, error) {
	path, err := mir.ParsePath(static)
	if err != nil {
		return 0, err
	}
	instance, err := c.Resolve(ctx, path)
	if err != nil {
		return 0, err
	}
	owner := instance.Crate
	o, err := owner.declarations(ctx)
	if err != nil {
		return 0, err
	}
	found, err := owner.attributes.get(ctx, owner.readAttributes)
	if err != nil {
		return 0, err
	}
	for _, d := range o.named(path.Last().Name) {
		if space, known := found.spaces[d.path]; known && d.kind == "Static" && d.item() == instance.Body.Item {
			return space, nil
		}
	}
	return 0, unknown("cannot tell the address space of %s", static)
}

const stringLiteral = `"(?:[^"\\]|\\.)*"`

// hirToken finds what matters in HIR printed as source, and passes over other
// comments and strings.
var hirToken = regexp.MustCompile(`(?s)#\[(?:attr\s*=\s*LinkName\s*\{name:|link_name\s*=)\s*(` + stringLiteral + `)` +
	`|\b(?:fn|static(?:\s+mut)?)\s+((?:r#)?[\pL\pN_]+)` +
	`|/\*\s*hir_id: HirId\(DefId\(\d+:\d+ ~ \w+\[\w+\]::([^)]*)\)\.0\)\s*\*/` +
	`|#\[nvvm_internal::addrspace\(\s*(\d+)` +
	`|#\[(?:attr\s*=\s*|unsafe\()?(NoMangle|no_mangle)\b` +
	`|(?:#\[(?:attr\s*=\s*ExportName\s*\{name:|(?:unsafe\()?export_name\s*=)\s*(` + stringLiteral + `))` +
	`|/\*.*?\*/|//[^\n]*|'(?:\\.|")'|` + stringLiteral)

// attributes holds what a crate's attributes say, by rustc's own paths.
type attributes struct {
	linkNames map[string]string // of foreign items
	spaces    map[string]int    // of the statics that Rust-CUDA gives an address space
	exports   map[string]bool   // the symbols that the crate defines under a fixed name
}

// readAttributes reads the crate's HIR printed as source. Only this
// form of HIR has attributes. It prints the identity of an item after it.
func (c *Crate) readAttributes(ctx context.Context) (*attributes, error) {
	text, err := c.printed(attributesSuffix, func() ([]byte, error) { return c.recompile(ctx, "its attributes", "-Zunpretty=hir,identified") })
	if err != nil {
		return nil, err
	}
	names, pending, attribute := map[string]string{}, map[string]string{}, ""
	spaces, pendingSpaces, space := map[string]int{}, map[string]int{}, 0
	exports, unmangled := map[string]bool{}, false
	for _, m := range hirToken.FindAllStringSubmatch(string(text), -1) {
		switch literal, item, owner := m[1], m[2], m[3]; {
		case literal != "":
			attribute = literal
		case m[4] != "":
			space, _ = strconv.Atoi(m[4]) // it has only digits
		case m[5] != "":
			unmangled = true
		case m[6] != "":
			symbol, _ := mir.Unquote(m[6])
			exports[symbol] = true
		case item != "":
			exports[plainName(item)], unmangled = exports[plainName(item)] || unmangled, false
			pendingSpaces[strings.TrimPrefix(item, "r#")], space = space, 0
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
		case owner != "":
			spaces[owner] = pendingSpaces[(&decl{path: owner}).name()]
		}
	}
	return &attributes{linkNames: names, spaces: spaces, exports: exports}, nil
}

// GlobalAsm returns the global_asm! text of the crate and of each dependency
// that has any, with the operands filled in.
func (c *Crate) GlobalAsm(ctx context.Context) ([]string, error) {
	var texts []string
	for _, crate := range c.Near() {
		o, err := crate.declarations(ctx)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(o.decls, func(d *decl) bool { return d.kind == "GlobalAsm" }) {
			continue
		}
		g, err := crate.generateAll(ctx)
		if err != nil {
			return nil, err
		}
		texts = append(texts, g.module.asm)
	}
	return texts, nil
}
