package rustc

import (
	"context"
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

// Body parses one of the crate's items. For a saved dump it gives core's items their paths back.
func (c *Crate) Body(item *mir.Item) (*mir.Body, error) {
	body, err := item.Body()
	if err != nil || c.Kind != SavedDump {
		return body, err
	}
	restore := mir.Rewriter{Rename: func(p *mir.Path) *mir.Path {
		name := p.Segments[0].Name
		if p.Self != nil || coreModules[name] == "" || c.mayDefine(name) {
			return p
		}
		return &mir.Path{Segments: slices.Concat(pathOf(strings.Split(coreName+"::"+coreModules[name], "::")...).Segments, p.Segments)}
	}}
	return restore.Body(body), nil
}

// mayDefine reports whether a saved dump shows signs of an item of its own with this name: a body,
// or a method that takes or returns it.
func (c *Crate) mayDefine(name string) bool {
	bare := regexp.MustCompile(`(^|[^:\w])` + name + `\b`)
	return slices.ContainsFunc(c.Dump.Items, func(item *mir.Item) bool {
		first, _, _ := strings.Cut(item.Name, "::")
		return first == name || strings.Contains(item.Name, "<impl at ") && bare.MatchString(item.Signature())
	})
}

// prober returns the crate that compiles probes of core: for a saved dump, one with the installed compiler.
func (c *Crate) prober(ctx context.Context) (*Crate, error) {
	if c.Kind != SavedDump {
		return c, nil
	}
	return c.installed.get(ctx, func(ctx context.Context) (*Crate, error) {
		t, err := readyToolchain(ctx, c.Dir, c.options)
		if err != nil {
			return nil, unknown("the dump calls core, whose code takes rustc to read: %v", err)
		}
		return &Crate{toolchain: t, invocation: t.command(c.Dir)}, nil
	})
}
