package rustc

import (
	"context"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

// Use is an instance of a generic function that the crate's own code makes.
type Use struct {
	// Arguments is the list between the angle brackets.
	Arguments string
	// Path is nil if the arguments cannot be written as MIR writes them.
	Path *mir.Path
}

// Uses lists the instances of a generic function that code generation describes, in order of their arguments.
func (c *Crate) Uses(ctx context.Context, f Function) ([]Use, error) {
	v, err := c.namespace(ctx)
	if err != nil {
		return nil, err
	}
	g, err := c.generateAll(ctx)
	if err != nil {
		return nil, err
	}
	var uses []Use
	for _, n := range g.module.order {
		if n.kind != "DISubprogram" {
			continue
		}
		name, arguments, generic := strings.Cut(n.qualifiedName(), "<")
		if generic && name == c.Name+"::"+strings.ReplaceAll(f.Name, "r#", "") {
			uses = append(uses, v.use(f, strings.TrimSuffix(arguments, ">")))
		}
	}
	slices.SortFunc(uses, func(a, b Use) int { return strings.Compare(a.Arguments, b.Arguments) })
	return slices.CompactFunc(uses, func(a, b Use) bool { return a.Arguments == b.Arguments }), nil
}

// use reads generic arguments as debug information writes them.
func (v *view) use(f Function, arguments string) Use {
	described, err := mir.ParsePath(f.Name + "::<" + withTupleCommas(arguments) + ">")
	if err != nil {
		return Use{Arguments: arguments}
	}
	respell := mir.Rewriter{Rename: v.spellQualified, Finish: asClosure}
	var args []*mir.Type
	var texts []string
	for _, arg := range described.Last().Args {
		arg = respell.Type(arg)
		args, texts = append(args, arg), append(texts, arg.String())
	}
	use := Use{Arguments: strings.Join(texts, ", ")}
	isUnspelt := func(part string) bool { return strings.Contains(use.Arguments, part) }
	if !slices.ContainsFunc([]string{"{closure_env#", "{impl#", "fn(", unreadable.String()}, isUnspelt) {
		use.Path = withArgs(described, args)
	}
	return use
}

// asClosure turns the description of a closure in a function that is not generic into its type.
func asClosure(t *mir.Type) *mir.Type {
	if t.Kind == mir.TypeNamed && strings.HasPrefix(t.Path.Last().Name, "{closure_env#") && len(t.Args()) == 0 {
		if closure, err := mir.ParseType("{closure@" + strings.Replace(t.String(), "{closure_env#", "{closure#", 1) + "}"); err == nil {
			return closure
		}
	}
	return t
}
