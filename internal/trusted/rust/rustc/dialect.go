package rustc

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

// Dialect is the library that a crate's kernels are written against.
type Dialect uint8

// The dialects.
const (
	Stock     Dialect = iota // core::arch::nvptx and inline PTX
	RustCUDA                 // cuda_std, compiled for the GPU
	CUDAOxide                // cuda_device, compiled for the host together with the host's code
)

// The crates that define the dialects.
const (
	RustCUDALibrary  = "cuda_std"
	CUDAOxideLibrary = "cuda_device"
)

// MathLibrary is the crate whose functions both dialects' backends replace, so calls of them must stay.
const MathLibrary = "libm"

// hostRuntime lists cuda-oxide's crates that no kernel calls. Inlining them would only cost time.
var hostRuntime = []string{"cuda_core", "cuda_host", "cuda_bindings", "cuda_async"}

var reservedPrefix = regexp.MustCompile(`\b(?:cuda_oxide_codegen_v1_)?cuda_oxide_(kernel|device)_246e25db_`)

// SourceName removes from a path the prefixes that cuda-oxide's `#[kernel]` and `#[device]` give a function.
func SourceName(path string) string { return reservedPrefix.ReplaceAllString(path, "") }

func isOxideEntry(name string) bool {
	match := reservedPrefix.FindStringSubmatch(name)
	return match != nil && match[1] == "kernel"
}

// Prepare reads ahead what nearly every kernel of cuda-oxide needs, so that it counts against no
// kernel's time. A failure is reported when a kernel meets it.
func (c *Crate) Prepare(ctx context.Context) {
	if v, err := c.namespace(ctx); err == nil {
		v.indexesOf(CUDAOxideLibrary)
	}
}

// Declares reports whether the crate's root has an item of this name.
func (c *Crate) Declares(ctx context.Context, name string) (bool, error) {
	o, err := c.declarations(ctx)
	return err == nil && len(o.topLevel(name)) > 0, err
}

func dialectOf(dependency string) Dialect {
	return map[string]Dialect{RustCUDALibrary: RustCUDA, CUDAOxideLibrary: CUDAOxide}[strings.ReplaceAll(dependency, "-", "_")]
}

// wrapperConfig says how to compile a dialect's crates, and builds the libraries that they need.
func (t *Toolchain) wrapperConfig(ctx context.Context, dialect Dialect) (wrapperConfig, error) {
	if dialect == CUDAOxide {
		after := append(t.recipe(), "-Cpanic=abort")
		return wrapperConfig{Dialect: dialect, Target: t.host(), Sysroot: t.Home, After: after, Uninlined: append([]string{MathLibrary}, hostRuntime...)}, nil
	}
	config := wrapperConfig{Dialect: dialect, Target: Target, Sysroot: t.sysroot, Before: []string{t.archFlag()}, After: t.recipe()}
	if t.opts.Arch != "" {
		config.After = slices.Concat(t.recipe(), config.Before)
	}
	var err error
	if dialect == RustCUDA {
		config.After, config.Uninlined = slices.Concat(config.After, t.rustCUDAFlags()), []string{MathLibrary}
		config.Sysroot, err = t.sysrootWithAlloc(ctx)
	}
	return config, err
}

// rustCUDAFlags are those of cuda_builder.
func (t *Toolchain) rustCUDAFlags() []string {
	return []string{"-Zcrate-attr=no_std", "-Zcrate-attr=feature(register_tool)", "-Zcrate-attr=register_tool(nvvm_internal)"}
}

func (t *Toolchain) host() string {
	_, rest, _ := strings.Cut(t.version, "\nhost: ")
	host, _, _ := strings.Cut(rest, "\n")
	return host
}

// DisjointFields lists the fields of a DisjointSlice by its declaration, without offsets. An
// instance that only cuq.toml names is never compiled, and so has no layout.
func (c *Crate) DisjointFields(ctx context.Context, t *mir.Type) ([]Field, error) {
	v, err := c.namespace(ctx)
	if err != nil {
		return nil, err
	}
	d, args := v.lookupType(t.Path), bindings{}
	if d == nil || d.kind != "Struct" || args.bind(d.params(), v.withDefaults(t.Path, nil).Last().Args) != nil {
		return nil, unknown("cannot read the declaration of %s", t)
	}
	var fields []Field
	for _, n := range fieldNodes(d.body()) {
		field := Field{Name: disambiguator.ReplaceAllString(n.get("ident").text(), ""), Type: args.apply(v.hirType(d, n.get("ty")))}
		if space := args["IndexSpace"]; field.Name == "space" && space != nil {
			field.Type = v.normalize(mir.Named(&mir.Path{Self: space, Trait: v.spell(pathOf(CUDAOxideLibrary, "disjoint", "SpaceLayout")), Segments: pathOf("Data").Segments}))
		}
		fields = append(fields, field)
	}
	return fields, nil
}

func fieldNodes(n *node) []*node {
	if n.text() == "FieldDef" {
		return []*node{n}
	}
	var all []*node
	for _, child := range n.list() {
		all = append(all, fieldNodes(child)...)
	}
	return all
}
