package rustc

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/mir"
)

// marks is what a function's attributes tell the backend.
type marks struct {
	kernel bool // Rust-CUDA's mark of an entry point
	inline bool // `#[inline]` or `#[inline(always)]`
	// unmangled is set by `#[no_mangle]`, and exportName by `#[export_name]`.
	unmangled  bool
	exportName string
}

// These match in HIR that is printed as source: at an attribute, and at a comment that names its owner.
var (
	markAttribute = regexp.MustCompile(`^#\[(?:(nvvm_internal::kernel\b)` +
		`|(inline(?:\(always\))?\]|attr\s*=\s*Inline\((?:Hint|Always|Force))` +
		`|(?:attr\s*=\s*|unsafe\()?(NoMangle|no_mangle)\b` +
		`|(?:attr\s*=\s*ExportName\s*\{name:|(?:unsafe\()?export_name\s*=)\s*"([\w$]+)")`)
	ownerID = regexp.MustCompile(`^\d+:\d+ ~ \w+\[\w+\]::([^)]*)\)`)
)

// functionMarks has an entry for each function, by rustc's own path.
func (c *Crate) functionMarks(ctx context.Context) (map[string]marks, error) {
	return c.marks.get(ctx, func(ctx context.Context) (map[string]marks, error) {
		text, err := c.attributesText(ctx)
		if err != nil {
			return nil, err
		}
		return parseMarks(string(text))
	})
}

func (c *Crate) attributesText(ctx context.Context) ([]byte, error) {
	return c.printed(attributesSuffix, func() ([]byte, error) { return c.recompile(ctx, "its attributes", "-Zunpretty=hir,identified") })
}

// IsCompiledAlone reports whether a body with a check in it becomes code in its own crate, and not in each
// caller's: it is a function that is neither generic nor `#[inline]`. Only a leaf is inlined unasked.
func (c *Crate) IsCompiledAlone(ctx context.Context, item *mir.Item) (bool, error) {
	o, err := c.declarations(ctx)
	if err != nil {
		return false, err
	}
	index := slices.IndexFunc(o.decls, func(d *decl) bool { return d.kind == "Fn" && d.hasBody() && d.item() == item })
	if index < 0 || len(o.decls[index].allParams()) > 0 {
		return false, nil
	}
	all, err := c.functionMarks(ctx)
	return err == nil && !all[o.decls[index].path].inline, err
}

// Symbol is the name that a function's attributes give it in rustc's PTX, or "" if they give none.
func (c *Crate) Symbol(ctx context.Context, f Function) (string, error) {
	if c.WhyNoPTX() != "" || len(f.Generics) > 0 {
		return "", nil
	}
	all, err := c.functionMarks(ctx)
	own := all[f.path]
	if own.unmangled && own.exportName == "" {
		return plainName((&decl{path: f.path}).name()), err
	}
	return own.exportName, err
}

// parseMarks pairs each `fn` with the first new owner of that name in a later comment. What a macro's
// definition holds has no such comment, and stays below the real functions on its name's stack.
func parseMarks(text string) (map[string]marks, error) {
	byPath, open := map[string]marks{}, map[string][]marks{}
	var pending marks
	for previous := ""; ; {
		if text = strings.TrimSpace(text); text == "" {
			return byPath, nil
		}
		token := contract.FirstToken(text)
		_, id, _ := strings.Cut(token, "DefId(")
		switch owner := ownerID.FindStringSubmatch(id); {
		case token == "":
			return nil, unknown("cannot read the attributes that rustc prints")
		case token == "#":
			if m := markAttribute.FindStringSubmatch(text); m != nil {
				pending = marks{pending.kernel || m[1] != "", pending.inline || m[2] != "", pending.unmangled || m[3] != "", cmp.Or(m[4], pending.exportName)}
			}
		case strings.HasPrefix(token, "/*") && owner != nil:
			name := strings.TrimPrefix((&decl{path: owner[1]}).name(), "r#")
			if _, known := byPath[owner[1]]; !known && len(open[name]) > 0 {
				last := len(open[name]) - 1
				byPath[owner[1]], open[name] = open[name][last], open[name][:last]
			}
			pending = marks{}
		case previous == "fn" && token[0] != '/':
			name := strings.TrimPrefix(token, "r#")
			open[name], pending = append(open[name], pending), marks{}
		}
		if text = text[len(token):]; token[0] != '/' {
			previous = token
		}
	}
}
