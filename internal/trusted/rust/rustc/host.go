package rustc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/cache"
	"github.com/cuq-verifier/cuq/mir"
)

// hostFlags leave every call a call, so that those of the libraries can be told by their names.
var hostFlags = []string{"-Zinline-mir=no"}

// hostSuffix is that of the dump of a crate that has kernels too.
const hostSuffix = ".host" + dumpSuffix

// Host is a package of the workspace that can launch kernels.
type Host struct {
	Package, Dir string
	// Crates are its library and its binaries, unless Err says why they cannot be read. There are none
	// if only its tests or its examples depend on a launch library, or only other members.
	Crates []*Crate
	Err    error
}

// ErrNeedsBackend is why a host of Rust-CUDA is not built.
var ErrNeedsBackend = errors.New("its build script needs Rust-CUDA's backend")

var launchLibraries = []string{"cudarc", "cust", "cuda_core", "cuda_host"}

// mayLaunch reports whether any target of a member can reach a launch library, if only through other members.
func (w *Workspace) mayLaunch(p Package, seen map[string]bool) bool {
	seen[p.Name] = true
	for _, dependency := range p.Dependencies {
		member := slices.IndexFunc(w.Packages, func(q Package) bool { return q.Name == dependency.Name && !seen[q.Name] })
		if name := strings.ReplaceAll(dependency.Name, "-", "_"); slices.Contains(launchLibraries, name) || name == "rustacuda" ||
			member >= 0 && w.mayLaunch(w.Packages[member], seen) {
			return true
		}
	}
	return false
}

// launchFeatures turn on the launch libraries that are optional.
func (p Package) launchFeatures() (all []string) {
	for _, dependency := range p.Dependencies {
		features := slices.Sorted(maps.Keys(p.Features))
		first := slices.IndexFunc(features, func(name string) bool {
			return name != dependency.Name && slices.ContainsFunc(p.Features[name], func(needed string) bool {
				return strings.TrimPrefix(needed, "dep:") == dependency.Name
			})
		})
		if first < 0 {
			first = slices.Index(features, dependency.Name)
		}
		if dependency.Optional && first >= 0 && slices.Contains(launchLibraries, strings.ReplaceAll(dependency.Name, "-", "_")) {
			all = append(all, features[first])
		}
	}
	return all
}

func (p Package) dependsOn(names ...string) bool {
	for _, dependency := range p.Dependencies {
		if dependency.Kind != "dev" && slices.Contains(names, strings.ReplaceAll(dependency.Name, "-", "_")) {
			return true
		}
	}
	return false
}

// Hosts builds the host code of the workspace in which some crates were built. It runs nothing if there is none.
func Hosts(ctx context.Context, crates []*Crate) (all []Host) {
	if len(crates) == 0 || crates[0].Project == nil {
		return nil
	}
	project := crates[0].Project
	for _, p := range project.Workspace.Packages {
		host := Host{Package: p.Name, Dir: p.Dir()}
		switch {
		case !project.Workspace.mayLaunch(p, map[string]bool{}) || dialectOf(p.Name) != Stock || slices.Contains(hostRuntime, strings.ReplaceAll(p.Name, "-", "_")):
			continue
		case p.dialect() == CUDAOxide:
			for _, crate := range crates {
				if crate.Dir == p.Dir() && p.dependsOn("cuda_core", "cuda_host") && host.Err == nil {
					var plain *Crate
					plain, host.Err = crate.asHost(ctx)
					host.Crates = append(host.Crates, plain)
				}
			}
		case !p.dependsOn("cudarc", "cust", "cuda_core"):
		case p.dependsOn("cuda_builder"):
			host.Err = ErrNeedsBackend
		default:
			host.Crates, host.Err = project.buildHost(ctx, crates[0].toolchain, p)
		}
		all = append(all, host)
	}
	return all
}

// asHost is the same crate without inlining.
func (c *Crate) asHost(ctx context.Context) (*Crate, error) {
	plain := *c.invocation
	plain.Args = slices.Concat(plain.Args, hostFlags)
	host := compiledCrate(&Crate{
		Name: c.Name, Kind: c.Kind, Dir: c.Dir, SourceRoot: c.SourceRoot, Local: true, rootFile: c.rootFile,
		OverflowChecks: c.OverflowChecks, toolchain: c.toolchain, invocation: &plain,
	})
	text, err := c.printed(hostSuffix, func() ([]byte, error) { return host.recompile(ctx, "its host code", "-Zunpretty=mir") })
	if err == nil {
		_, err = host.hirTree.get(ctx, c.declarationsText)
	}
	if err == nil {
		host.Dump, err = mir.Parse(c.stem+hostSuffix, text)
	}
	return host, err
}

func (p *Project) buildHost(ctx context.Context, t *Toolchain, host Package) ([]*Crate, error) {
	// The features that were asked for are the kernels'.
	plain := *t
	plain.opts.Features, plain.opts.AllFeatures, plain.opts.NoDefaultFeatures = host.launchFeatures(), false, false
	b := &cargoBuild{Toolchain: &plain, manifest: host.Manifest, workspace: p.Workspace, packages: []Package{host}, project: &Project{Dir: p.Dir, Workspace: p.Workspace}}
	b.cargo = t.command(host.configuredFrom(p.Root()))
	var err error
	if b.cargo.Program, err = t.Cargo(); err != nil {
		return nil, err
	}
	if b.cargo.Env = append(b.cargo.Env, "RUSTC="+t.rustc); host.dependsOn("cust") {
		b.cargo.Env = append(b.cargo.Env, "DOCS_RS=1") // cust's build script then looks for no toolkit
	}
	for _, dependency := range host.Dependencies {
		if slices.Contains(dependency.Features, "cuda-version-from-build-system") { // and cudarc's for no nvcc
			b.cargo.Env = append(b.cargo.Env, "CUDARC_CUDA_VERSION="+cmp.Or(os.Getenv("CUDARC_CUDA_VERSION"), "12060"))
		}
	}
	flags := slices.DeleteFunc(t.recipe(), func(flag string) bool { return strings.Contains(flag, "inline") || flag == "-Zalways-encode-mir" })
	b.config = wrapperConfig{Target: t.host(), Sysroot: t.Home, After: append(flags, hostFlags...)}
	b.dir = filepath.Join(t.opts.CacheDir, "cargo", cache.Key(slices.Concat([]string{p.Root(), "host", byContents, unitFormat, t.version}, b.config.After)...))
	if err := b.addWrapper(); err != nil {
		return nil, err
	}
	if !exists(b.dir) {
		t.opts.progress("checking the host package %s, to read its launches", host.Name)
	}
	crates, err := b.runAlone(ctx)
	if err != nil {
		return nil, firstError(err)
	}
	for _, crate := range crates { // the others have summaries, or are not followed
		crate.Deps = slices.DeleteFunc(slices.Clone(crate.Deps), func(dep *Crate) bool {
			return p.Workspace.PackageIn(dep.Dir) == nil || slices.Contains(launchLibraries, dep.Name)
		})
	}
	return crates, nil
}

func firstError(err error) error {
	for line := range strings.Lines(err.Error()) {
		if strings.HasPrefix(line, "error") {
			return fmt.Errorf("it does not build (%s)", strings.TrimSpace(line))
		}
	}
	first, _, _ := strings.Cut(err.Error(), "\n")
	return errors.New(first)
}

// HostItem is a function, a closure or a constant of a host crate.
type HostItem struct {
	Item     *mir.Item
	Name     string
	Generics []string
	// IsOpen is set unless only the crate's own code can call it, and only by its name.
	IsOpen bool
	// IsExported is set for `main`, and for a safe function that other crates can call.
	IsExported     bool
	IsDerivedClone bool
}

// HostItems lists the items in the order of the dump.
func (c *Crate) HostItems(ctx context.Context) ([]HostItem, error) {
	o, err := c.declarations(ctx)
	if err != nil {
		return nil, err
	}
	declared := map[*mir.Item]*decl{}
	for _, d := range o.decls {
		if d.hasBody() {
			declared[d.item()] = d
		}
	}
	isBinary := slices.Contains(flagValues(c.invocation.Args, "--crate-type"), "bin")
	var items []HostItem
	var generics []string // a closure follows its function
	for _, item := range o.dump.Items {
		h, d := HostItem{Item: item, Name: item.Name, Generics: generics}, declared[item]
		if h.IsOpen = d == nil && !strings.HasSuffix(item.Name, "}"); d != nil {
			f, container, isMain := d.function(), d.container(), isBinary && d.name() == "main"
			isOfTrait := container != nil && (container.kind == "Trait" || container.body().get("Impl", "of_trait").text() != "None")
			isSafe := len(d.body().all("Unsafe")) == 0
			h.Name, h.Generics, generics = f.Name, f.Generics, f.Generics
			h.IsOpen = isMain || isOfTrait || f.ABI != "Rust" || f.Public && !isBinary
			h.IsExported = isMain && d.parent == nil || !isBinary && !isOfTrait && isSafe && d.isExported()
			if isOfTrait && d.name() == "clone" { // its impl then spans that word of the attribute
				span := container.span()
				h.IsDerivedClone = span.Line == span.EndLine && span.EndCol-span.Col == len("Clone")
			}
		}
		items = append(items, h)
	}
	return items, nil
}

func isPublic(n *node) bool {
	visibility := n.get("vis_span")
	if visibility == nil {
		visibility = n.get("impl_kind", "vis_span")
	}
	keyword := mir.ParseSpan(visibility.text())
	return keyword.EndCol-keyword.Col == len("pub")
}

// isExported reports whether other crates can name d.
func (d *decl) isExported() bool {
	if d.kind == "Impl" {
		name := d.displayName()
		return slices.ContainsFunc(d.index.named(name[strings.LastIndex(name, ":")+1:]), func(t *decl) bool { return t.isADT() && t.isExported() })
	}
	if !isPublic(d.node) || d.parent != nil && d.parent.isValue() {
		return false
	}
	names := printedNames(d.path)
	for _, r := range d.index.reexports[""] {
		if r.crate == "" && (slices.Equal(r.target, names) || r.glob && slices.Equal(r.target, names[:len(names)-1])) {
			return true
		}
	}
	return d.parent == nil || d.parent.isExported()
}

// Declaration is what the source says of a type.
type Declaration struct {
	Kind LayoutKind
	// Fields are a struct's, and Private those of them that other crates cannot name.
	Fields, Private []string
	Types           []*mir.Type
	// Variants is empty if the discriminants are not known.
	Variants []Variant
	// IsOwn is set unless a dependency declares it.
	IsOwn bool

	crate *Crate
}

var alignAttribute = regexp.MustCompile(`ReprAlign|#\[repr\([^\]]*align`)

// MayBeAligned is false only if no type of the declaring crate has `#[repr(align)]`.
func (d *Declaration) MayBeAligned(ctx context.Context) bool {
	text, err := d.crate.attributesText(ctx)
	return err != nil || alignAttribute.Match(text)
}

// Declaration is nil unless t names one type of the crate or its dependencies.
func (c *Crate) Declaration(ctx context.Context, t *mir.Type) *Declaration {
	v, err := c.namespace(ctx)
	if err != nil {
		return nil
	}
	named := v.typesNamed(t.Path)
	if len(named) != 1 || len(named[0].rest) != 1 || !named[0].decl.isADT() {
		return nil
	}
	d := named[0].decl
	found := &Declaration{Kind: map[string]LayoutKind{"Struct": Struct, "Union": Union, "Enum": Enum}[d.kind], IsOwn: d.index == v.root, crate: d.index.crate}
	if found.Kind == Enum {
		found.Variants, _ = v.declaredVariants(t)
		return found
	}
	found.Types = v.fieldTypes(d, d.body())
	for _, field := range fieldNodes(d.body()) {
		name := disambiguator.ReplaceAllString(field.get("ident").text(), "")
		if found.Fields = append(found.Fields, name); !isPublic(field) {
			found.Private = append(found.Private, name)
		}
	}
	return found
}
