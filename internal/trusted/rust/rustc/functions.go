package rustc

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

// Function is a function that the crate defines: no closure or constructor.
type Function struct {
	Item     *mir.Item
	Name     string   // its path within the crate
	ABI      string   // "Rust", "C", "ptx-kernel", "gpu-kernel"; "" in a saved dump
	Public   bool     // declared pub; true in a saved dump
	Generics []string // its type and const parameters, those of its impl first
	Span     mir.Span // starts at its first keyword, below attributes and comments
	Kernel   bool     // the dialect's backend makes an entry point of it; false in a saved dump
	Files    []string // the absolute paths of its own file and of those of the modules around it

	path string // rustc's own, which tells functions of one name apart
}

var kernelABIs = map[string]string{"PtxKernel": "ptx-kernel", "GpuKernel": "gpu-kernel"}

func (c compiled) Functions(ctx context.Context) ([]Function, error) {
	o, err := c.crate.declarations(ctx)
	if err != nil {
		return nil, err
	}
	if d := o.primitive; d != nil {
		return nil, fmt.Errorf("%s: MIR prints this type like the built-in %s; rename it", d.span(), d.name())
	}
	declared, err := c.crate.DeclaredFunctions(ctx)
	if err != nil {
		return nil, err
	}
	var functions []Function
	for _, f := range declared {
		switch {
		case f.Item != nil:
			functions = append(functions, f)
		case c.crate.Dialect != CUDAOxide || f.Kernel: // the host's code may be as it likes
			return nil, fmt.Errorf("%s: cannot tell which MIR body is that of %s; give it a name of its own", f.Span, f.Name)
		}
	}
	slices.SortFunc(functions, func(a, b Function) int { return a.Item.Line - b.Item.Line })
	return functions, nil
}

// DeclaredFunctions lists the functions of a compiled crate, also those whose Item cannot be told.
func (c *Crate) DeclaredFunctions(ctx context.Context) ([]Function, error) {
	o, err := c.declarations(ctx)
	if err != nil {
		return nil, err
	}
	var functions []Function
	for _, d := range o.decls {
		if d.kind != "Fn" || !d.hasBody() {
			continue
		}
		f := d.function()
		if f.Kernel, err = c.isKernel(ctx, d, f.ABI); err != nil {
			return nil, err
		}
		functions = append(functions, f)
	}
	return functions, nil
}

// isKernel decides as the backends do, once macros are expanded and conditions applied.
func (c *Crate) isKernel(ctx context.Context, d *decl, abi string) (bool, error) {
	switch {
	case abi == "ptx-kernel" || abi == "gpu-kernel":
		return true, nil
	case c.Dialect == RustCUDA:
		marks, err := c.functionMarks(ctx)
		return marks[d.path].kernel, err
	}
	return c.Dialect == CUDAOxide && isOxideEntry(d.name()), nil
}

func (c compiled) Files(ctx context.Context) ([]string, error) {
	o, err := c.crate.declarations(ctx)
	if err != nil {
		return nil, err
	}
	files := []string{c.crate.rootFile}
	for _, d := range o.decls {
		for _, span := range []mir.Span{d.span(), d.contents()} {
			if span.File != "" && !slices.Contains(files, span.File) && !c.crate.InSysroot(span) {
				files = append(files, span.File)
			}
		}
	}
	return files, nil
}

// contents is where a module's items stand, and zero for any other declaration.
func (d *decl) contents() mir.Span {
	return mir.ParseSpan(d.body().get("Mod", "spans", "inner_span").text())
}

// Cfg lists the options under which the crate is compiled, as `rustc --print cfg` does.
func (c *Crate) Cfg(ctx context.Context) ([]string, error) {
	return c.cfg.get(ctx, func(ctx context.Context) ([]string, error) {
		text, err := c.recompile(ctx, "its configuration", "--print=cfg")
		return strings.Split(strings.TrimSpace(string(text)), "\n"), err
	})
}

func (d *decl) function() Function {
	f := Function{Item: d.item(), Name: d.displayName(), Span: d.span(), path: d.path}
	f.ABI = cmp.Or(d.body().get("sig"), d.body().at(0)).get("header", "abi").text()
	if abi, ok := kernelABIs[f.ABI]; ok {
		f.ABI = abi
	}
	visibility := d.node.get("vis_span")
	if visibility == nil {
		visibility = d.node.get("impl_kind", "vis_span")
	}
	keyword := mir.ParseSpan(visibility.text())
	f.Public = keyword.EndCol-keyword.Col == len("pub")
	for _, p := range d.allParams() {
		f.Generics = append(f.Generics, p.name)
	}
	crate := d.index.crate
	f.Files = []string{crate.SourcePath(f.Span), crate.SourcePath(mir.Span{File: crate.rootFile})}
	for outer := d.parent; outer != nil; outer = outer.parent {
		if outer.kind == "Mod" {
			f.Files = append(f.Files, crate.SourcePath(outer.contents()))
		}
	}
	return f
}

// displayName returns d's path, with each impl replaced by the name of its type.
func (d *decl) displayName() string {
	name := d.name()
	if d.kind == "Impl" {
		segments := d.body().get("Impl", "self_ty", "kind", "Resolved", "Path", "segments")
		if last := segments.at(len(segments.list()) - 1); last != nil {
			name = disambiguator.ReplaceAllString(last.get("ident").text(), "")
		}
	}
	if d.parent == nil {
		return name
	}
	return d.parent.displayName() + "::" + name
}

func (c compiled) IsCore(ctx context.Context) (bool, error) {
	o, err := c.crate.declarations(ctx)
	if err != nil {
		return false, err
	}
	isImpostor := func(dep *Crate) bool { return dep.Name == coreName || dep.Name == stdName }
	// A `mod std` that only re-exports core names nothing in MIR.
	inOwnStd := func(d *decl) bool { return strings.HasPrefix(d.path, stdName+"::") }
	return len(o.topLevel(coreName)) == 0 && !slices.ContainsFunc(o.decls, inOwnStd) && !slices.ContainsFunc(c.crate.Deps, isImpostor), nil
}
