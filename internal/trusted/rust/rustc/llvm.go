package rustc

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

// generated holds what only code generation reveals.
type generated struct {
	module *llvmModule
	shims  *mir.Dump // a function for each type that is dropped
}

// generations lists ever wider runs of code generation. The host's code takes most of the time in
// a crate of cuda-oxide, and only a generic kernel can need a type from there.
func (c *Crate) generations() []func(context.Context) (*generated, error) {
	if c.Dialect == CUDAOxide {
		return []func(context.Context) (*generated, error){c.generateExported, c.generateAll}
	}
	return []func(context.Context) (*generated, error){c.generateAll}
}

func (c *Crate) generateAll(ctx context.Context) (*generated, error) {
	flags := []string{"-Clink-dead-code"}
	if c.Dialect == CUDAOxide { // to inline all of std into `main` takes most of the time
		flags = append(flags, "-Zinline-mir=no")
	}
	return c.generated.get(ctx, func(ctx context.Context) (*generated, error) { return c.generate(ctx, flags...) })
}

// generateExported compiles the crate as a library, which leaves out `main` and what only that calls.
func (c *Crate) generateExported(ctx context.Context) (*generated, error) {
	return c.exported.get(ctx, func(ctx context.Context) (*generated, error) {
		library := *c.invocation
		if at := slices.Index(library.Args, "--crate-type"); at >= 0 {
			library.Args = slices.Replace(slices.Clone(library.Args), at+1, at+2, "lib")
		}
		return compiledCrate(&Crate{Name: c.Name, toolchain: c.toolchain, invocation: &library}).generate(ctx, "-Zinline-mir=no") // rustc would still inline into `main`
	})
}

func (c *Crate) generate(ctx context.Context, flags ...string) (*generated, error) {
	dir, err := os.MkdirTemp("", "cuq-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	text, err := c.recompile(ctx, "type layouts", append(flags, "--emit=llvm-ir=-", "--out-dir", dir,
		"-Cdebuginfo=2", "-Cstrip=none", "-Cno-prepopulate-passes", "-Ccodegen-units=1",
		"-Zdump-mir=drop_in_place & runtime-optimized | drop_glue & runtime-optimized", "-Zdump-mir-dir="+dir)...)
	if err != nil {
		return nil, err
	}
	files, err := filepath.Glob(filepath.Join(dir, "core.ptr-drop_*.mir"))
	if err != nil {
		return nil, err
	}
	shims, err := parseFiles("drop glue", files)
	return &generated{module: parseModule(string(text)), shims: shims}, err
}

// llvmModule is the module-level assembly and the debug information of LLVM IR.
type llvmModule struct {
	asm   string
	nodes map[string]*metadata // by reference, such as !12
	order []*metadata
}

// metadata is a node such as !DIDerivedType(tag: DW_TAG_member, ...), or a list.
// Its methods accept nil.
type metadata struct {
	module *llvmModule
	kind   string // "" for a list
	text   string // between the brackets
}

func parseModule(text string) *llvmModule {
	m := &llvmModule{nodes: map[string]*metadata{}}
	var asm strings.Builder
	inAsm := false // in newer releases, its lines follow one header
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		inAsm = strings.HasPrefix(line, "module asm") || inAsm && strings.HasPrefix(line, `"`)
		if quoted := strings.TrimPrefix(line, "module asm "); inAsm && strings.HasPrefix(quoted, `"`) {
			asm.WriteString(unquoteLLVM(quoted) + "\n")
		}
		ref, value, ok := strings.Cut(line, " = ")
		open := strings.IndexAny(value, "({")
		if !ok || ref[0] != '!' || open < 0 || strings.HasPrefix(value, "!DILocation") {
			continue
		}
		kind := value[strings.IndexByte(value, '!')+1 : open]
		m.nodes[ref] = &metadata{module: m, kind: kind, text: value[open+1 : len(value)-1]}
		m.order = append(m.order, m.nodes[ref])
	}
	m.asm = asm.String()
	return m
}

var llvmEscape = regexp.MustCompile(`\\(?:\\|[0-9A-F]{2})`)

func unquoteLLVM(quoted string) string {
	return llvmEscape.ReplaceAllStringFunc(strings.Trim(quoted, `"`), func(escape string) string {
		if b, err := strconv.ParseUint(escape[1:], 16, 8); err == nil {
			return string([]byte{byte(b)})
		}
		return `\`
	})
}

// field returns the value of a field, or "". A string in LLVM IR holds no quote.
func (n *metadata) field(key string) string {
	if n == nil {
		return ""
	}
	for rest := n.text; rest != ""; {
		name, value, _ := strings.Cut(rest, ": ")
		skip := 0
		if strings.HasPrefix(value, `"`) {
			skip = strings.IndexByte(value[1:], '"') + 1
		}
		tail, after, _ := strings.Cut(value[skip:], ", ")
		if name == key {
			return value[:skip] + tail
		}
		rest = after
	}
	return ""
}

func (n *metadata) name() string { return unquoteLLVM(n.field("name")) }

func (n *metadata) tag() string { return strings.TrimPrefix(n.field("tag"), "DW_TAG_") }

// bytes reads a field that counts bits. LLVM omits a zero.
func (n *metadata) bytes(key string) uint64 {
	bits, _ := strconv.ParseUint(n.field(key), 10, 64)
	return bits / 8
}

func (n *metadata) ref(key string) *metadata {
	if n == nil {
		return nil
	}
	return n.module.nodes[n.field(key)]
}

// list returns the nodes of the list that a field refers to.
func (n *metadata) list(key string) []*metadata {
	list := n.ref(key)
	if list == nil || list.text == "" {
		return nil
	}
	var nodes []*metadata
	for ref := range strings.SplitSeq(list.text, ", ") {
		nodes = append(nodes, n.module.nodes[ref])
	}
	return nodes
}

// qualifiedName returns the name of a type or function, after those of its scopes.
func (n *metadata) qualifiedName() string {
	if scope := n.ref("scope"); scope != nil {
		return scope.qualifiedName() + "::" + n.name()
	}
	return n.name()
}
