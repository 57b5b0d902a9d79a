package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/report"
)

// mostLinks is how many symbolic links Linux follows.
const mostLinks = 40

var (
	// inputName matches the kinds of file that cuq and cargo read, also before a run knows which it will.
	inputName = regexp.MustCompile(`(?i)(\.(rs|toml|v|mir|ptx|cu|litmus)|/(Cargo\.lock|rust-toolchain|\.cargo/config|cuq-bundle\.json|_CoqProject|GNUmakefile))$`)
	// descriptor matches the names of a process's open files.
	descriptor = regexp.MustCompile(`^/(dev|proc/.*)/fd/\d+$`)
)

// destination is where one report goes.
type destination struct {
	report.Format
	// file is as the user gave it, and empty for standard output. target is where its links lead.
	file, target string
	// mode is that of the file that it replaces, if there is one.
	mode fs.FileMode
}

func parseDestination(text string) (destination, error) {
	name, file, named := strings.Cut(text, "=")
	format := slices.Index(formatNames(), name)
	if !named || format < 0 {
		file = text
		format = slices.IndexFunc(report.Formats, func(f report.Format) bool { return f.Extension != "" && f.Extension == filepath.Ext(text) })
	}
	if format < 0 || file == "" {
		return destination{}, fmt.Errorf("--report %q is not FORMAT=FILE, with a format among %s", text, strings.Join(formatNames(), ", "))
	}
	to := destination{report.Formats[format], file, resolve(file), 0o644}
	if info, err := os.Stat(to.target); err == nil && info.IsDir() {
		return destination{}, fmt.Errorf("--report %q names a folder; give it a file", text)
	} else if err == nil {
		to.mode = info.Mode().Perm()
	}
	if inputName.MatchString(to.target) {
		return destination{}, fmt.Errorf("--report %s would overwrite %s, a kind of file that is an input; give it another file", file, to.target)
	}
	return to, nil
}

// resolve makes a path absolute and follows its links, also to a file that does not exist yet.
func resolve(file string) string {
	if here, err := os.Getwd(); err == nil && !filepath.IsAbs(file) {
		file = here + "/" + file // cleaning it would misread `..` after a link
	}
	for range mostLinks {
		dir, name := filepath.Split(file)
		if real, err := filepath.EvalSymlinks(dir); err == nil {
			dir = real
		} else if errors.Is(err, fs.ErrNotExist) {
			dir = resolve(strings.TrimRight(dir, "/"))
		}
		file = filepath.Join(dir, name)
		link, err := os.Readlink(file)
		if err != nil || descriptor.MatchString(file) {
			break
		}
		if file = link; !filepath.IsAbs(link) {
			file = dir + "/" + link
		}
	}
	return file
}

// isStream reports whether the destination is a device, a pipe or an open file, which cannot be replaced.
func (d destination) isStream() bool {
	info, err := os.Stat(d.target)
	return d.file == "" || descriptor.MatchString(d.target) || err == nil && !info.Mode().IsRegular()
}

// isOccupied reports whether writing would replace a file.
func (d destination) isOccupied() bool {
	_, err := os.Stat(d.target)
	return err == nil && !d.isStream()
}

// spare fails if the destination is one of the inputs, under whichever name.
func (d destination) spare(inputs []string) error {
	own, _ := os.Stat(d.target) // a file that is not there is the same as none
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && info.Mode().IsRegular() && os.SameFile(own, info) {
			return fmt.Errorf("--report %s would overwrite the input %s; give it another file", d.file, input)
		}
	}
	return nil
}

// withdraw removes an earlier report, so that nobody takes it for that of a run that fails.
func (d destination) withdraw() error {
	if !d.isOccupied() {
		return nil
	}
	if text, _ := os.ReadFile(d.target); !report.IsOwn(text) { // what cannot be read stays
		return nil
	}
	if err := os.Remove(d.target); err != nil {
		return fmt.Errorf("cannot replace the earlier report: %w", err)
	}
	return nil
}

func (d destination) write(result *verify.Result, options report.Options) error {
	if d.file == "" {
		return d.Write(os.Stdout, result, options)
	}
	var text bytes.Buffer
	if err := d.Write(&text, result, options); err != nil {
		return err
	}
	if d.isStream() {
		return appendTo(d.target, text.Bytes())
	}
	dir := filepath.Dir(d.target)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(d.target, text.Bytes(), d.mode, renameio.WithTempDir(dir))
}

// appendTo keeps what has gone to a stream before, should it be redirected to a file.
func appendTo(stream string, text []byte) error {
	info, _ := os.Stat(stream) // opening it reports a failure
	for _, standard := range []*os.File{os.Stdout, os.Stderr} {
		if own, _ := standard.Stat(); os.SameFile(own, info) {
			_, err := standard.Write(text)
			return err
		}
	}
	file, err := os.OpenFile(stream, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.Write(text)
	return err
}

// sparingInputs is the [verify.Options.Inspect] that ends a run whose reports, or whose bundle in
// out, would replace an input. It is nil if there is nothing to replace.
func sparingInputs(out string, reports ...destination) func(inputs []string) error {
	if _, err := os.Stat(out); err != nil && !slices.ContainsFunc(reports, destination.isOccupied) {
		return nil
	}
	return func(inputs []string) error {
		for _, to := range reports {
			if err := to.spare(inputs); err != nil {
				return err
			}
		}
		for _, input := range inputs {
			if out != "" && strings.HasPrefix(resolve(input), resolve(out)+"/") {
				return fmt.Errorf("--out %s holds the input %s; give it another folder", out, input)
			}
		}
		return nil
	}
}
