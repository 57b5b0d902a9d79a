package lsp

import (
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

const manifestName = "Cargo.toml"

// forGPU matches the text of a file that is meant for the GPU.
var forGPU = regexp.MustCompile(`(ptx|gpu)-kernel|#\[(\w+::)*kernel\b|//@|nvptx`)

// inputOf returns what to verify for a file: its package, the file itself, or "". An editor opens
// the host's code too, which `cuq verify` would be wrong to be given.
func inputOf(ctx context.Context, file string, options rustc.Options) string {
	isRust, owner := filepath.Ext(file) == ".rs", rustc.PackageOf(file)
	isSetting := slices.Contains([]string{contract.ConfigName, manifestName}, filepath.Base(file))
	if owner != "" && (isRust || isSetting) {
		// Verifying a package whose manifest is broken says what is wrong with it.
		if builds, err := rustc.BuildsForGPU(ctx, owner, file, options); builds || err != nil && mayHaveKernels(owner, file) {
			return owner
		}
	}
	if text := readText(file); isRust && text != "" && (owner == "" || forGPU.MatchString(text)) {
		return file
	}
	return ""
}

func mayHaveKernels(dir, file string) bool {
	return slices.ContainsFunc(rustc.SourceTree(filepath.Join(dir, "src")), func(source string) bool { return forGPU.MatchString(readText(source)) }) &&
		(filepath.Dir(file) == dir || rustc.Within(filepath.Join(dir, "src"), file))
}

func (s *server) openDocuments() []*document {
	var all []*document
	for _, name := range slices.Sorted(maps.Keys(s.documents)) {
		all = append(all, s.documents[name])
	}
	return all
}

// assign finds a document's unit, in the background since it asks cargo. It verifies a unit that is new, or else
// one that is at rest if the document was just opened.
func (s *server) assign(d *document, opened bool) {
	lookup := d.lookups.Add(1)
	s.work.Go(func() {
		s.asking.Lock()
		defer s.asking.Unlock()
		if d.lookups.Load() != lookup {
			return
		}
		input := inputOf(s.life, d.file, s.options.Build)
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if s.phase != serving || s.documents[d.uri] != d || d.lookups.Load() != lookup {
			return
		}
		if d.unit = s.unitFor(d, input); d.unit != nil && (d.unit.run == nil || opened && d.unit.run.hasEnded()) {
			s.start(d.unit)
		}
		s.prune()
	})
}

func (s *server) unitFor(d *document, input string) *unit {
	if input == "" || input == d.file && s.units[input] == nil {
		// A module or a cuq.toml is verified with the file that reads it.
		for _, other := range slices.Sorted(maps.Keys(s.units)) {
			if s.units[other].reads[d.file] {
				return s.units[other]
			}
		}
	}
	if input != "" && s.units[input] == nil {
		s.units[input] = &unit{input: input, reads: map[string]bool{}}
	}
	return s.units[input]
}

// changed verifies again whatever the files reach.
func (s *server) changed(files ...string) {
	manifests := slices.ContainsFunc(files, func(file string) bool { return filepath.Base(file) == manifestName })
	for _, d := range s.documents {
		isChanged := slices.Contains(files, d.file)
		if isChanged {
			d.saved = readText(d.file)
		}
		// Its unit may change with a manifest, and with its text unless it is in a package for the GPU.
		if manifests || isChanged && (d.unit == nil || d.unit.isLone()) {
			s.assign(d, false)
		}
	}
	for _, u := range s.units {
		if slices.ContainsFunc(files, u.dependsOn) {
			s.start(u)
		}
	}
}

// prune forgets the units that no document needs.
func (s *server) prune() {
	open := s.openDocuments()
	for input, u := range s.units {
		if !slices.ContainsFunc(open, func(d *document) bool { return d.unit == u }) {
			u.run.cancel()
			delete(s.units, input)
		}
	}
	s.publish(nil)
}
