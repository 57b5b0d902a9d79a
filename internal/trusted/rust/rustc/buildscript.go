package rustc

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cuq-verifier/cuq/internal/trusted/cache"
)

// Cargo runs a build script again only if an input is newer than the last run, even under
// [byContents]. So the digest of each script's inputs is kept beside its output.

const (
	inputsName = "inputs.cuq"
	// largestDigested is the size above which a file is known by its size and time, and not read.
	largestDigested = 16 << 20
)

var (
	declaredInput = regexp.MustCompile(`(?m)^cargo::?rerun-if-changed=(.*?)\s*$`)
	// notData matches what people edit between two runs of cuq.
	notData = regexp.MustCompile(`(\.rs|\.v|\bcuq\.toml)$`)
)

// checkAfresh repeats check, each time without the packages whose build scripts cargo wrongly passed over.
func (b *cargoBuild) checkAfresh(ctx context.Context) ([]cargoMessage, error) {
	start, cleaned := time.Now(), []string{}
	for {
		messages, failure := b.check(ctx)
		stale, err := recordInputs(messages, func(id string, ran time.Time) bool {
			return slices.Contains(cleaned, id) || ran.After(start) && ran.Before(time.Now())
		})
		if len(stale) == 0 || err != nil {
			return messages, cmp.Or(failure, err)
		}
		clean := append([]string{"clean"}, b.commonArguments()...)
		for _, id := range stale {
			clean, cleaned = append(clean, "--package", id), append(cleaned, id)
		}
		if _, err := b.cargo.run(ctx, clean...); err != nil {
			return nil, fmt.Errorf("cargo cannot run the build scripts of %s again:\n%w", b.manifest, err)
		}
	}
}

// recordInputs notes the inputs of the build scripts that have just run, and lists the packages of
// the others whose inputs have changed.
func recordInputs(messages []cargoMessage, hasJustRun func(id string, ran time.Time) bool) (stale []string, err error) {
	for _, m := range messages {
		if m.OutDir == "" {
			continue
		}
		dir := m.localDir() // of a downloaded package's inputs, only those outside it can change
		printed, ran, err := scriptOutput(filepath.Dir(m.OutDir))
		if err != nil {
			return nil, err
		}
		record, digest := filepath.Join(filepath.Dir(m.OutDir), inputsName), digestInputs(dir, printed)
		if hasJustRun(m.PackageID, ran) {
			if err := os.WriteFile(record, []byte(digest), 0o644); err != nil {
				return nil, err
			}
		} else if recorded, _ := os.ReadFile(record); string(recorded) != digest { // a missing record is that of no inputs
			stale = append(stale, m.PackageID)
		}
	}
	return stale, nil
}

// scriptOutput returns what a build script printed and when, from either layout of cargo's folder.
func scriptOutput(dir string) (printed []byte, ran time.Time, err error) {
	file := filepath.Join(dir, "output")
	info, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) {
		file = filepath.Join(dir, "run", "stdout")
		info, err = os.Stat(file)
	}
	if err != nil {
		return nil, ran, err
	}
	printed, err = os.ReadFile(file)
	return printed, info.ModTime(), err
}

// declaredInputs lists the paths that the build script of the package in dir has said it reads.
func declaredInputs(dir string, printed []byte) (paths []string) {
	for _, match := range declaredInput.FindAllSubmatch(printed, -1) {
		paths = append(paths, under(dir, string(match[1])))
	}
	return paths
}

// digestInputs covers the paths that a script declares and the data in its package, which it may read
// without saying so. Like cargo, it covers the whole package if the script declares nothing.
func digestInputs(dir string, printed []byte) string {
	var files []string
	declared := declaredInputs(dir, printed)
	for _, path := range declared {
		if filepath.IsAbs(path) {
			files = append(append(files, path), SourceTree(path)...)
		}
	}
	if dir != "" {
		files = append(files, slices.DeleteFunc(SourceTree(dir), func(file string) bool {
			return PackageOf(file) != dir || len(declared) > 0 && notData.MatchString(file)
		})...)
	}
	if len(files) == 0 {
		return ""
	}
	var parts []string
	for _, file := range files {
		parts = append(parts, strings.TrimPrefix(file, dir), digestFile(file))
	}
	return cache.Key(parts...)
}

func digestFile(file string) string {
	info, err := os.Stat(file)
	switch {
	case err != nil:
		return "missing"
	case !info.Mode().IsRegular():
		return info.Mode().Type().String()
	case info.Size() > largestDigested:
		return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	}
	text, err := os.ReadFile(file)
	return fmt.Sprint(sha256.Sum256(text), err)
}
