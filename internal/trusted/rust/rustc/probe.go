package rustc

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

// No dump holds the bodies of core. Calls of core stay in a constant's body, in a generic function,
// and past the inliner's depth limit, so rustc inlines each into a closure of a tiny crate.

const (
	probeClosure = "probe::{closure#0}"
	// probeFile counts as part of the sysroot, so no report points into it.
	probeFile = "/rustc/probe.rs"
	// probeLayers closures call one another, and the inliner gets a few levels further in each.
	probeLayers = 8
	// boundsMark is where the bounds go that rustc asks for, in at most probeAttempts runs.
	boundsMark    = "/* bounds */"
	probeAttempts = 4
)

var (
	unstableFeature = regexp.MustCompile("use of unstable library feature `(\\w+)`")
	// missingBound holds for the type that a stand-in replaces, since the user's crate compiles.
	missingBound = regexp.MustCompile("the trait bound `(StandIn\\d+: [^`]+)` is not satisfied")
)

// CoreFunction returns a body for a public function of core that takes arity arguments. The body's
// first parameter is an extra one, which holds nothing.
func (c *Crate) CoreFunction(ctx context.Context, path *mir.Path, arity int) (*Instance, error) {
	known, _ := c.coreCalls.LoadOrStore([2]any{path, arity}, &lazy[*Instance]{})
	return known.(*lazy[*Instance]).get(ctx, func(ctx context.Context) (*Instance, error) { return c.probeFunction(ctx, path, arity) })
}

func (c *Crate) probeFunction(ctx context.Context, path *mir.Path, arity int) (*Instance, error) {
	missing := c.noBody(path)
	p := c.newProbe(ctx)
	body, err := p.compile(p.source(nameable(path), arity))
	if err != nil || body == nil || !slices.ContainsFunc(body.Scopes, func(s mir.Scope) bool { return s.Inlined != "" && !strings.HasPrefix(s.Inlined, "probe::") }) {
		return nil, cmp.Or(err, missing)
	}
	return &Instance{Body: (&mir.Rewriter{Replace: p.standIns.replace}).Body(body), Crate: c}, nil
}

// CoreConstant returns the bytes and the type of a public constant of core that names none of the user's types.
func (c *Crate) CoreConstant(ctx context.Context, path *mir.Path) (*mir.Alloc, *mir.Type, error) {
	p, missing := c.newProbe(ctx), unknown("rustc does not print the value of %s", path)
	if path = p.written(path); len(p.standIns) > 0 {
		return nil, nil, missing
	}
	body, err := p.compile(fmt.Sprintf("pub fn probe() { let _get = || %s; }\n", path))
	if body == nil {
		return nil, nil, cmp.Or(err, missing)
	}
	// rustc prints the bytes of a static, which must be declared with its type.
	t := body.Locals[0].Type
	if body, err = p.compile(fmt.Sprintf("static VALUE: %s = %s;\npub fn probe() { let _get = || &VALUE; }\n", t, path)); body == nil {
		return nil, nil, cmp.Or(err, missing)
	}
	for _, statement := range body.Blocks[0].Statements {
		if assign, ok := statement.Kind.(*mir.Assign); ok {
			if use, ok := assign.Value.(*mir.Use); ok {
				if pointer, ok := use.Operand.(*mir.AllocConst); ok && body.Item.Dump.Alloc(pointer.Alloc) != nil {
					return body.Item.Dump.Alloc(pointer.Alloc), t, nil
				}
			}
		}
	}
	return nil, nil, missing
}

// probe writes the crate. The user's types become generic parameters there.
type probe struct {
	ctx        context.Context
	crate      *Crate
	generalise mir.Rewriter
	standIns   bindings
	params     []string
}

func (c *Crate) newProbe(ctx context.Context) *probe {
	p := &probe{ctx: ctx, crate: c, standIns: bindings{}}
	p.generalise.Replace = p.standIn
	return p
}

// compile returns the body of [probeClosure], or nil if there is none.
func (p *probe) compile(source string) (*mir.Body, error) {
	prober, err := p.crate.prober(p.ctx)
	if err != nil {
		return nil, err
	}
	if genuine, err := p.crate.IsCore(p.ctx); err != nil || !genuine {
		return nil, err
	}
	pending, _ := p.crate.probes.LoadOrStore(source, &lazy[*mir.Body]{})
	return pending.(*lazy[*mir.Body]).get(p.ctx, func(ctx context.Context) (*mir.Body, error) { return prober.compileProbe(ctx, source) })
}

// written turns a path of MIR into one of the probe's source.
func (p *probe) written(path *mir.Path) *mir.Path {
	path = p.generalise.Path(path)
	for i, segment := range path.Segments {
		if segment.ImplSelf != nil {
			return &mir.Path{Self: segment.ImplSelf, Trait: segment.ImplTrait, Segments: path.Segments[i+1:]}
		}
	}
	return path
}

func (p *probe) source(path *mir.Path, arity int) string {
	path = p.written(path)
	names := make([]string, arity)
	for i := range names {
		names[i] = fmt.Sprint("a", i)
	}
	args := strings.Join(names, ", ")
	closure := fmt.Sprintf("|%[1]s| unsafe { %s(%[1]s) }", args, path)
	for range probeLayers {
		closure = fmt.Sprintf("|%[1]s| { let inner = %s; inner(%[1]s) }", args, closure)
	}
	return fmt.Sprintf("pub fn probe<%s>() where %s { let _call = %s; }\n", strings.Join(p.params, ", "), boundsMark, closure)
}

func (p *probe) standIn(t *mir.Type) *mir.Type {
	if t.Kind != mir.TypeClosure && t.Kind != mir.TypeFnDef && (t.Kind != mir.TypeNamed || isLibraryPath(t.Path)) {
		return nil
	}
	for name, known := range p.standIns {
		if known.String() == t.String() {
			return mir.Named(pathOf(name))
		}
	}
	name := fmt.Sprint("StandIn", len(p.standIns))
	p.standIns[name] = t
	bound := p.bound(t)
	p.params = append(p.params, name+": "+bound)
	return mir.Named(pathOf(name))
}

// bound gives what core may need to know about a type: that it can be called, or iterated.
func (p *probe) bound(t *mir.Type) string {
	switch {
	case t.Kind == mir.TypeFnDef && t.Elem != nil:
		return p.signature("Fn", t.Elems, t.Elem)
	case t.Kind == mir.TypeClosure && t.Path != nil:
		if closure, err := p.crate.Resolve(p.ctx, t.Path); err == nil {
			var params []*mir.Type
			for _, local := range closure.Body.Locals[1 : closure.Body.ArgCount+1] {
				params = append(params, local.Type)
			}
			trait := "FnOnce"
			if params[0].Kind == mir.TypeRef {
				trait = map[bool]string{false: "Fn", true: "FnMut"}[params[0].Mutable]
			}
			return p.signature(trait, params[1:], closure.Body.Locals[0].Type)
		}
	case t.Kind == mir.TypeNamed:
		// As an iterator it would get core's IntoIterator in the probe, where its own may apply.
		if v, err := p.crate.namespace(p.ctx); err != nil || v.mayImplement(t, intoIteratorPath) {
			break
		}
		next := &mir.Path{Self: t, Trait: iteratorPath, Segments: pathOf("next").Segments}
		if method, err := p.crate.Resolve(p.ctx, next); err == nil && len(method.Body.Locals[0].Type.Args()) == 1 {
			return fmt.Sprintf("Iterator<Item = %s>", p.generalise.Type(method.Body.Locals[0].Type.Args()[0]))
		}
	}
	return "Sized"
}

func (p *probe) signature(trait string, params []*mir.Type, result *mir.Type) string {
	return fmt.Sprintf("%s%s -> %s", trait, p.generalise.Type(mir.TupleOf(params...)), p.generalise.Type(result))
}

// compileProbe returns nil if rustc rejects the crate, as it does for a private function.
func (c *Crate) compileProbe(ctx context.Context, source string) (*mir.Body, error) {
	dir, err := os.MkdirTemp("", "cuq-probe")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "probe.rs")
	text, err := c.runProbe(ctx, file, source)
	if text == nil {
		return nil, err
	}
	dump, err := mir.Parse("MIR of "+source, bytes.ReplaceAll(text, []byte(file), []byte(probeFile)))
	if err != nil || len(dump.Lookup(probeClosure)) != 1 {
		return nil, err
	}
	return dump.Lookup(probeClosure)[0].Body()
}

// runProbe compiles a probe, and adds the features and bounds that rustc's errors name.
func (c *Crate) runProbe(ctx context.Context, file, source string) ([]byte, error) {
	// The user's folder may choose the toolchain.
	compile := c.toolchain.command(c.invocation.Dir, c.toolchain.loneFileArgs("probe", file)...)
	for range probeAttempts {
		if err := os.WriteFile(file, []byte(source), 0o644); err != nil {
			return nil, err
		}
		text, err := compile.run(ctx, "-Zunpretty=mir")
		if err == nil {
			return text, nil
		}
		before := source
		for _, match := range unstableFeature.FindAllStringSubmatch(err.Error(), -1) {
			if attribute := "#![feature(" + match[1] + ")]\n"; !strings.Contains(source, attribute) {
				source = attribute + source
			}
		}
		for _, match := range missingBound.FindAllStringSubmatch(err.Error(), -1) {
			source = strings.Replace(source, boundsMark, match[1]+", "+boundsMark, 1)
		}
		if source == before {
			break
		}
	}
	return nil, ctx.Err()
}

// WithoutInlining returns the crate as rustc prints it when it inlines nothing into it. Every call
// of core is then a public one, which [Crate.CoreFunction] can follow past the inliner's depth limit.
func (c *Crate) WithoutInlining(ctx context.Context) (*Crate, error) {
	return c.uninlined.get(ctx, func(ctx context.Context) (*Crate, error) {
		const flag = "-Zinline-mir=no"
		text, err := c.recompile(ctx, "the calls that were inlined", flag, "-Zunpretty=mir")
		if err != nil {
			return nil, err
		}
		plain := *c.invocation
		plain.Args = append(slices.Clone(plain.Args), flag)
		dump, err := mir.Parse(c.Dump.File, text)
		return compiledCrate(&Crate{
			Name: c.Name, Kind: c.Kind, Dialect: c.Dialect, Dump: dump, Deps: c.Deps, Dir: c.Dir, SourceRoot: c.SourceRoot,
			OverflowChecks: c.OverflowChecks, toolchain: c.toolchain, invocation: &plain,
		}), err
	})
}
