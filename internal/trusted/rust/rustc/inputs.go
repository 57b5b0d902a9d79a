package rustc

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// downloaded matches the folders of packages that cargo has fetched.
var downloaded = regexp.MustCompile(`/(registry/src|git/checkouts)/`)

func (c compiled) Inputs(ctx context.Context) (files []string, err error) {
	for _, crate := range c.crate.withDeps() {
		if crate != c.crate && downloaded.MatchString(crate.Dir) {
			continue
		}
		read, err := crate.filesRead(ctx)
		if err != nil {
			return nil, err
		}
		files = append(files, read...)
	}
	return files, nil
}

func (c *Crate) filesRead(ctx context.Context) (files []string, err error) {
	var rules []byte
	if c.stem == "" {
		rules, err = c.depInfo.get(ctx, func(ctx context.Context) ([]byte, error) {
			return c.recompile(ctx, "its source files", "--emit=dep-info=-")
		})
	} else {
		rules, err = os.ReadFile(c.stem + ".d")
		for _, name := range []string{ManifestName, "Cargo.lock", ".cargo/config.toml", "rust-toolchain.toml"} {
			files = append(files, filepath.Join(c.Dir, name), filepath.Join(c.invocation.Dir, name))
		}
	}
	for _, extern := range flagValues(c.invocation.Args, "--extern") {
		// A procedural macro is no [Crate], since it is built for the host.
		if _, library, _ := strings.Cut(extern, "="); filepath.Ext(library) == ".so" || filepath.Ext(library) == ".dylib" {
			dir, name := filepath.Split(strings.TrimSuffix(library, filepath.Ext(library)))
			more, _ := os.ReadFile(dir + strings.TrimPrefix(name, "lib") + ".d") // one that cargo did not build has none
			rules = append(rules, more...)
		}
	}
	// Each file has an empty rule of its own.
	for line := range strings.Lines(string(rules)) {
		if file, isRule := strings.CutSuffix(strings.TrimSpace(line), ":"); isRule && !strings.HasPrefix(line, "#") && !downloaded.MatchString(file) {
			files = append(files, under(c.invocation.Dir, strings.ReplaceAll(file, `\ `, " ")))
		}
	}
	return slices.Concat(files, c.buildScriptInputs()), err
}

func (c *Crate) buildScriptInputs() (files []string) {
	for _, variable := range c.invocation.Env {
		if out, found := strings.CutPrefix(variable, "OUT_DIR="); found {
			printed, _, _ := scriptOutput(filepath.Dir(out)) // the build has read it
			files = append(declaredInputs(c.Dir, printed), filepath.Join(c.Dir, "build.rs"))
		}
	}
	return files
}

func under(dir, file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(dir, file)
}
