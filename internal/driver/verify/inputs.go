package verify

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/cache"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

// inputFiles lists the user's files that the jobs' verdicts depend on, if the run has a use for
// that, and shows them to [Options.Inspect].
func inputFiles(ctx context.Context, jobs []*job, options Options) ([]string, error) {
	if options.Inspect == nil && options.Shard == (Share{}) {
		return nil, nil
	}
	places, seen := []string{options.PTX}, map[*rustc.Crate]bool{}
	for _, j := range jobs {
		for _, crate := range append(j.hosts.crates(), j.sources.crate) {
			if seen[crate] {
				continue
			}
			seen[crate] = true
			read, err := j.sources.userFiles(ctx)
			if err != nil {
				return nil, err
			}
			places = append(places, read...)
		}
	}
	files := filesAt(places)
	if options.Inspect != nil {
		return files, options.Inspect(files)
	}
	return files, nil
}

func (s *sources) userFiles(ctx context.Context) (read []string, err error) {
	crate := s.crate
	if read = slices.Clone(s.inputs); read == nil {
		read, err = crate.Inputs(ctx)
	}
	proofs, _ := fs.Glob(os.DirFS(crate.Dir), judge.ProofsDir+"/*.v") // the pattern is well formed
	for _, file := range append(proofs, "cuq.toml") {
		read = append(read, filepath.Join(crate.Dir, file))
	}
	return read, err
}

// filesAt leaves out what does not exist, and what a build has generated in the cache.
func filesAt(places []string) (files []string) {
	root, _ := cache.Dir() // the build has used it
	slices.Sort(places)
	for _, place := range slices.Compact(places) {
		if within, err := filepath.Rel(filepath.Join(root, "cargo"), place); err == nil && filepath.IsLocal(within) {
			continue
		}
		_ = filepath.WalkDir(place, func(file string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() && file != place && (entry.Name() == ".git" || entry.Name() == "target") {
				return filepath.SkipDir
			}
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
				files = append(files, file)
			}
			return nil
		})
	}
	return files
}

// digestInputs is the same for every checkout of the files, wherever it lies and whatever ends its lines.
func digestInputs(files []string) string {
	var digests []string
	for _, file := range files {
		saved, _ := os.ReadFile(file) // whoever needs the file reports that it cannot be read
		digests = append(digests, cache.Key(filepath.Base(file), textfile.Normalise(saved)))
	}
	slices.Sort(digests)
	return cache.Key(digests...)
}
