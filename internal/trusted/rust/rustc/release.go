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
)

// The release build is the crate's own command line, without the flags that shape its MIR for cuq.
// Its dependencies are built likewise, since what rustc does to their MIR shows in the crate's PTX.

// instanceStatic holds a function's address, so that rustc emits the function and names its symbol.
const instanceStatic = "CUQ_INSTANCE"

var instanceSymbol = regexp.MustCompile(instanceStatic + ` = ([\w$]+);`)

func (c compiled) WhyNoPTX() string {
	if c.crate.Dialect != Stock {
		return "its own backend compiles this crate, and not rustc's"
	}
	return ""
}

// PTX compiles the crate as its release build does, and links nothing.
func (c *Crate) PTX(ctx context.Context) ([]byte, error) {
	if why := c.WhyNoPTX(); why != "" {
		return nil, unknown("%s", why)
	}
	return c.printed(ptxSuffix, func() ([]byte, error) { return c.release(ctx, *c.invocation, "asm") })
}

// PTXWith is [Crate.PTX] with the function at a path, which may be generic or unused, and its symbol.
func (c *Crate) PTXWith(ctx context.Context, path string) (text []byte, symbol string, err error) {
	if why := c.WhyNoPTX(); why != "" {
		return nil, "", unknown("%s", why)
	}
	in := *c.invocation
	at := slices.IndexFunc(in.Args, func(arg string) bool { return filepath.Ext(arg) == ".rs" && !strings.HasPrefix(arg, "-") })
	if at < 0 {
		return nil, "", unknown("the root of %s is no .rs file", c.Name)
	}
	root := in.Args[at]
	if !filepath.IsAbs(root) {
		root = filepath.Join(in.Dir, root)
	}
	source, err := os.ReadFile(root)
	if err != nil {
		return nil, "", err
	}
	in.Args = slices.Replace(slices.Clone(in.Args), at, at+1, "-")
	in.stdin = fmt.Sprintf("%s\n#[unsafe(no_mangle)] static mut %s: *const () = crate::%s as *const ();\n", source, instanceStatic, path)
	// These have rustc look for modules and included files as if it had read the root itself.
	in.Env = append(slices.Clone(in.Env), "UNSTABLE_RUSTDOC_TEST_PATH="+root, "UNSTABLE_RUSTDOC_TEST_LINE=0")
	if text, err = c.release(ctx, in, "asm"); err != nil {
		return nil, "", err
	}
	match := instanceSymbol.FindSubmatch(text)
	if match == nil {
		return nil, "", unknown("rustc names no symbol for %s", path)
	}
	return text, string(match[1]), nil
}

// MayDefine reports whether a dependency's PTX is worth compiling in search of a symbol: a mangled one
// names its crate, and any other stands in the crate's metadata.
func (c *Crate) MayDefine(ctx context.Context, symbol string) bool {
	metadata, _ := c.releaseMetadata(ctx) // its user's build has reported any failure
	return strings.Contains(symbol, c.Name) || bytes.Contains(metadata, []byte(symbol))
}

// releaseMetadata generates code too, as rustc would otherwise copy all of a dependency's functions into its users.
func (c *Crate) releaseMetadata(ctx context.Context) ([]byte, error) {
	return c.released.get(ctx, func(ctx context.Context) ([]byte, error) {
		return c.printed(releaseSuffix, func() ([]byte, error) {
			return c.release(ctx, *c.invocation, "metadata", "--emit=llvm-bc", "-Cno-prepopulate-passes")
		})
	})
}

// release returns one kind of output of a release build.
func (c *Crate) release(ctx context.Context, in invocation, kind string, flags ...string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "cuq-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for _, dep := range c.Deps {
		metadata, err := dep.releaseMetadata(ctx)
		if err != nil {
			return nil, err
		}
		if err := os.WriteFile(filepath.Join(dir, "lib"+filepath.Base(dep.stem)+".rmeta"), metadata, 0o644); err != nil {
			return nil, err
		}
	}
	in.Args = withoutFlags(withoutRun(in.Args, c.toolchain.recipe()), "--crate-type")
	if c.stem != "" {
		for i, arg := range in.Args {
			in.Args[i] = strings.ReplaceAll(arg, filepath.Dir(c.stem), dir)
		}
	}
	output := filepath.Join(dir, "output")
	// As a library, it needs none of the files that a linker would.
	_, err = in.run(ctx, append(flags, "--crate-type=lib", "--cap-lints=allow", "--emit="+kind+"="+output, "--out-dir", dir, "-Ccodegen-units=1")...)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), unknown("rustc could not compile %s to PTX:\n%v", c.Name, err))
	}
	return os.ReadFile(output)
}

func withoutRun(args, run []string) []string {
	for i := range len(args) - len(run) + 1 {
		if slices.Equal(args[i:i+len(run)], run) {
			return slices.Concat(args[:i], args[i+len(run):])
		}
	}
	return args
}
