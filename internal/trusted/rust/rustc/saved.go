package rustc

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

// A plain `rustc -Zdump-mir=all` inlines nothing, and prints a name without its path where no other
// item has that name.

// coreModules gives the module of each such name that kernels use.
var coreModules = func() map[string]string {
	modules := map[string]string{}
	for module, names := range map[string]string{
		"sync::atomic": "AtomicBool AtomicU8 AtomicU16 AtomicU32 AtomicU64 AtomicUsize AtomicI8 AtomicI16 AtomicI32 AtomicI64 AtomicIsize " +
			"Atomic fence compiler_fence",
		"sync::atomic::Ordering": "Relaxed Acquire Release AcqRel SeqCst",
		"iter":                   "Iterator IntoIterator DoubleEndedIterator ExactSizeIterator StepBy Rev Enumerate Zip",
		"option":                 "Option", "result": "Result", "cmp": "Ord PartialOrd PartialEq", "convert": "From Into", "clone": "Clone",
		"ops": "Range RangeInclusive", "hint": "spin_loop", "cell": "UnsafeCell", "mem": "MaybeUninit",
		"ptr":       "NonNull read_volatile write_volatile copy_nonoverlapping",
		"panicking": "panic panic_fmt assert_failed",
	} {
		for name := range strings.FieldsSeq(names) {
			modules[name] = module
		}
	}
	return modules
}()

// savedDump has only the text of the MIR to go by.
type savedDump struct {
	crate   *Crate
	options Options
	// installed compiles probes, and finds its toolchain late.
	installed lazy[*Crate]
}

func (*savedDump) Gaps() Gaps {
	return Gaps{
		Accesses:       "the dump shows every access of the source, although optimisation can remove some",
		OverflowChecks: "every overflow check that the dump shows is compiled",
		Core:           "the functions of core that the dump calls are those of the installed rustc",
		Unions:         true, Source: true,
	}
}

func (s *savedDump) Arch() string { return cmp.Or(s.options.Arch, defaultArch) }

func (*savedDump) WhyNoPTX() string { return "a saved dump cannot be compiled" }

func (*savedDump) Files(context.Context) ([]string, error) { return nil, nil }

func (s *savedDump) Inputs(context.Context) (files []string, err error) {
	input := s.crate.Dump.File
	dumps, _ := fs.Glob(os.DirFS(input), "*.mir") // the pattern is well formed
	for _, name := range dumps {
		files = append(files, filepath.Join(input, name))
	}
	if len(files) == 0 {
		files = []string{input}
	}
	return files, nil
}

// Body gives core's items their paths back.
func (s *savedDump) Body(item *mir.Item) (*mir.Body, error) {
	body, err := item.Body()
	if err != nil {
		return body, err
	}
	restore := mir.Rewriter{Rename: func(p *mir.Path) *mir.Path {
		name := p.Segments[0].Name
		if p.Self != nil || coreModules[name] == "" || s.mayDefine(name) {
			return p
		}
		return &mir.Path{Segments: slices.Concat(pathOf(strings.Split(coreName+"::"+coreModules[name], "::")...).Segments, p.Segments)}
	}}
	return restore.Body(body), nil
}

// mayDefine reports whether a saved dump shows signs of an item of its own with this name: a body,
// or a method that takes or returns it.
func (s *savedDump) mayDefine(name string) bool {
	bare := regexp.MustCompile(`(^|[^:\w])` + name + `\b`)
	return slices.ContainsFunc(s.crate.Dump.Items, func(item *mir.Item) bool {
		first, _, _ := strings.Cut(item.Name, "::")
		return first == name || strings.Contains(item.Name, "<impl at ") && bare.MatchString(item.Signature())
	})
}

// Functions parses every function, so that a malformed dump is reported at once.
func (s *savedDump) Functions(context.Context) ([]Function, error) {
	var functions []Function
	for _, item := range s.crate.Dump.Items {
		if item.Kind != mir.ItemFn || strings.HasSuffix(item.Name, "}") || IsDropGlue(strings.TrimPrefix(strings.TrimPrefix(item.Name, "core::"), "std::")) {
			continue
		}
		body, err := item.Body()
		if err != nil {
			return nil, err
		}
		if !isConstructor(body) {
			functions = append(functions, Function{Item: item, Name: item.Name, Public: true, Span: body.Locals[0].Span})
		}
	}
	return functions, nil
}

func isConstructor(body *mir.Body) bool {
	if len(body.Blocks) != 1 || len(body.Blocks[0].Statements) != 1 {
		return false
	}
	assign, ok := body.Blocks[0].Statements[0].Kind.(*mir.Assign)
	if !ok {
		return false
	}
	adt, ok := assign.Value.(*mir.Aggregate)
	return ok && adt.Kind == mir.AggregateAdt && adt.Path.Name() == body.Item.Name
}

// IsCore sees only the impostors that have a body.
func (s *savedDump) IsCore(context.Context) (bool, error) {
	return !slices.ContainsFunc(s.crate.Dump.Items, func(item *mir.Item) bool {
		crate, rest, _ := strings.Cut(item.Name, "::")
		return (crate == coreName || crate == stdName) && rest != "" && !IsDropGlue(rest)
	}), nil
}

func (s *savedDump) resolveItem(_ context.Context, path *mir.Path) (*Instance, error) {
	items := s.crate.Dump.Lookup(path.String())
	if len(items) == 0 {
		return nil, s.noBody(path)
	}
	if len(items) > 1 {
		return nil, ambiguous(path.String())
	}
	body, err := s.Body(items[0])
	if err != nil {
		return nil, err
	}
	return &Instance{Body: body, Crate: s.crate}, nil
}

func (s *savedDump) LinkName(_ context.Context, path string) (string, error) {
	parsed, err := mir.ParsePath(path)
	if err != nil || len(s.crate.Dump.Lookup(path)) > 0 || isLibraryPath(parsed) {
		return "", err
	}
	return "", lacks("its declarations")
}

func (*savedDump) StaticPath(_ context.Context, dump *mir.Dump, alloc *mir.Alloc) (*mir.Path, error) {
	path, err := staticPath(alloc)
	if err == nil && len(dump.Lookup(alloc.Static)) > 1 {
		return nil, ambiguous(alloc.Static)
	}
	return path, err
}

func (*savedDump) StaticIdentity(_ context.Context, name string) (any, error) { return name, nil }

func (*savedDump) SameType(_ context.Context, a, b *mir.Type) bool { return a.String() == b.String() }

func (*savedDump) EndsUnsized(context.Context, *mir.Type) bool { return false }

func (*savedDump) PlainVariants(_ context.Context, t *mir.Type) ([]Variant, error) {
	return nil, unknown("the variants of %s are not known", t)
}

func (*savedDump) declaresUnion(_ context.Context, t *mir.Type) (bool, error) {
	return false, unknown("a saved dump does not say whether %s is a union", t)
}

func (*savedDump) searchLayout(_ context.Context, t *mir.Type) (*Layout, error) {
	return nil, lacks("the layout of " + t.String())
}

func (*savedDump) DropGlue(ctx context.Context, t *mir.Type) (*Instance, error) {
	if (&dropCheck{}).isInert(ctx, t) {
		return nil, nil
	}
	return nil, lacks("what dropping a " + t.String() + " does")
}

func (*savedDump) recompileTo(_ context.Context, _ io.Writer, wanted string, _ ...string) error {
	return lacks(wanted)
}

func (s *savedDump) prober(ctx context.Context) (*Crate, error) {
	return s.installed.get(ctx, func(ctx context.Context) (*Crate, error) {
		t, err := readyToolchain(ctx, s.crate.Dir, s.options)
		if err != nil {
			return nil, unknown("the dump calls core, whose code takes rustc to read: %v", err)
		}
		return compiledCrate(&Crate{toolchain: t, invocation: t.command(s.crate.Dir)}), nil
	})
}

func (*savedDump) noBody(path *mir.Path) error {
	return unknown("the dump has no body named %s; verify the Rust source instead", path)
}

func lacks(fact string) error {
	return unknown("a saved dump lacks %s; verify the Rust source instead", fact)
}
