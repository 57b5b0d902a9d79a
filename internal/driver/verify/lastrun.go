package verify

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cuq-verifier/cuq/internal/driver/stamp"
	"github.com/cuq-verifier/cuq/internal/trusted/cache"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

// shellState matches the variables that a shell changes between two equal commands.
var shellState = regexp.MustCompile(`^(_|OLDPWD|SHLVL)=`)

// LastRun keeps the result of one command line, so that a run with nothing changed starts no
// program. Its result has no modules. A nil LastRun keeps nothing.
type LastRun struct {
	records cache.Records
	key     string
	start   time.Time
}

type runRecord struct {
	Places stamp.Places
	Digest string
	// Inputs are for [Options.Inspect].
	Inputs []string
	Result *Result
}

// OpenLastRun has to be called before the run reads anything.
func OpenLastRun(paths []string, options Options) *LastRun {
	start := time.Now()
	root, noRoot := cache.Dir()
	self, noSelf := os.Executable()
	here, noHere := os.Getwd()
	call, noCall := json.Marshal([]any{paths, here, options})
	if options.NoCache || options.Theories != "" || cmp.Or(noRoot, noSelf, noHere, noCall) != nil {
		return nil
	}
	known := stamp.Around(here)
	known.Files = []string{self}
	for _, tool := range []string{cmp.Or(os.Getenv("RUSTC"), "rustc"), "cargo", Solver} {
		if path, err := exec.LookPath(tool); err == nil {
			known.Files = append(known.Files, path)
		}
	}
	for _, path := range paths {
		path, _ = filepath.Abs(path) // the working folder is known
		real, _ := filepath.EvalSymlinks(path)
		known.Add(stamp.Around(path))
		known.Add(stamp.Around(real))
	}
	environment := slices.Sorted(slices.Values(slices.DeleteFunc(os.Environ(), shellState.MatchString)))
	key := cache.Key(append(environment, string(call), stamp.Take(known).Digest)...)
	return &LastRun{records: cache.Records(filepath.Join(root, cache.Verdicts)), key: key, start: start}
}

// Recall returns the stored result if all that it rests on is unchanged, and else nil.
func (l *LastRun) Recall(options Options) (*Result, error) {
	if l == nil {
		return nil, nil
	}
	var r runRecord
	text, found := l.records.Get(l.key)
	if isCurrent := found && json.Unmarshal(text, &r) == nil && stamp.Take(r.Places).Digest == r.Digest; !isCurrent {
		return nil, nil
	}
	if options.Inspect != nil {
		if err := options.Inspect(filesAt(append(r.Inputs, options.PTX))); err != nil {
			return nil, err
		}
	}
	for _, k := range r.Result.Kernels {
		update := Update{Name: k.Name, Total: len(r.Result.Kernels)}
		options.tell(update)
		update.Finished, update.Cached = k, true
		options.tell(update)
	}
	return r.Result, nil
}

// survey lists what the run reads, beside the search. The list is nil if it may be incomplete.
func (l *LastRun) survey(ctx context.Context, paths []string, result *Result, options Options) (wait func() *runRecord) {
	if l == nil {
		return func() *runRecord { return nil }
	}
	wait = sync.OnceValue(func() *runRecord {
		r := &runRecord{}
		for _, path := range distinct(paths) {
			if len(result.crates[path]) == 0 {
				return nil
			}
			// A cuq.toml anywhere below may come to list C++, also outside every package.
			r.Places.Add(stamp.Places{Trees: []string{folderOf(path)}})
			for _, crate := range result.crates[path] {
				places, complete := placesOf(ctx, crate)
				files, err := newSources(crate).userFiles(ctx)
				if !complete || err != nil {
					return nil
				}
				r.Places.Add(places)
				r.Inputs = append(r.Inputs, files...)
			}
		}
		if options.PTX != "" {
			file, _ := filepath.Abs(options.PTX) // the working folder is known
			r.Places.Files = append(r.Places.Files, file)
		}
		return r
	})
	go wait()
	return wait
}

// keep stores a result, unless another run could give a better one or an input changed during this one.
func (l *LastRun) keep(r *runRecord, result *Result, jobs []*job, coqc string) {
	if r == nil || result.HasErrors() || slices.ContainsFunc(jobs, (*job).mayImprove) {
		return
	}
	r.Places.Files = append(r.Places.Files, coqc)
	state := stamp.Take(r.Places)
	r.Digest, r.Result = state.Digest, result
	if text, err := json.Marshal(r); err == nil && state.Latest.Before(l.start) {
		_ = l.records.Put(l.key, text) // a full or read-only cache costs only time
	}
}

// mayImprove counts any open property beside those of the MIR, since a tool may have failed there.
func (j *job) mayImprove() bool {
	return !j.isFinal() || slices.ContainsFunc(j.report.Properties, func(p Property) bool {
		return p.Verdict == judge.Unknown && !slices.Contains(j.ofMIR(), p.Name)
	})
}

func placesOf(ctx context.Context, crate *rustc.Crate) (places stamp.Places, complete bool) {
	reach, err := crate.Reach(ctx)
	if err != nil {
		return places, false
	}
	places = stamp.Places{Files: slices.Concat(reach.Tools, reach.Inputs), Trees: reach.Packages}
	places.Folders = []string{filepath.Join(crate.Dir, judge.ProofsDir)}
	for _, dir := range reach.Packages {
		places.Add(stamp.Around(dir))
	}
	for _, file := range reach.Inputs {
		// A module that gains a second file no longer compiles.
		if stem, isRust := strings.CutSuffix(file, ".rs"); isRust {
			places.Folders = append(places.Folders, filepath.Dir(file), filepath.Dir(filepath.Dir(file)), stem)
		}
	}
	return places, true
}
