package lsp

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cuq-verifier/cuq/internal/driver/upkeep"
	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/report"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

// patience is how long a kernel's verdict waits for those of the others.
const patience = 3 * time.Second

// readsOthers matches a line that may bring in another file.
var readsOthers = regexp.MustCompile(`(?m)^.*\b(mod|path|include\w*)\b.*$`)

// unit is one input of `cuq verify`: a package's folder, or a lone file.
type unit struct {
	input string
	// reads holds the files that its runs have read, since the last that could read all.
	reads map[string]bool
	// references holds the lines of those files that brought in the others.
	references string
	// run is the newest, which may be going on.
	run *run
	// kernels and notices are what the editor shows. failed is set if some input could not be read.
	kernels []*shown
	notices []report.Message
	failed  bool
}

// run is one verification of a unit. Its context lasts until the next one starts.
type run struct {
	ctx    context.Context
	cancel context.CancelFunc
	ended  chan struct{}
	// saved holds the text of the open files as it began.
	saved map[string]string
	// reads and references become those of the unit, if it can read all.
	reads      map[string]bool
	references string
}

// shown is a kernel's verdict, from a run that may be an earlier one.
type shown struct {
	*verify.Kernel
	run        *run
	suggestion *suggestion
}

func (r *run) hasEnded() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}

func (u *unit) isLone() bool { return filepath.Ext(u.input) == ".rs" }

func (u *unit) findReferences() string {
	if !u.isLone() {
		return ""
	}
	lines := readsOthers.FindAllString(readText(u.input), -1)
	for _, file := range slices.Sorted(maps.Keys(u.reads)) {
		if file != u.input && filepath.Ext(file) == ".rs" {
			lines = append(lines, readsOthers.FindAllString(readText(file), -1)...)
		}
	}
	return strings.Join(lines, "\n")
}

// dependsOn also counts a file that no run has read yet, if the next might.
func (u *unit) dependsOn(file string) bool {
	if u.reads[file] || file == u.input {
		return true
	}
	dir, base := filepath.Dir(file), filepath.Base(file)
	if filepath.Base(dir) == judge.ProofsDir || filepath.Base(dir) == ".cargo" {
		dir = filepath.Dir(dir)
	} else if filepath.Ext(file) == ".rs" {
		// While the unit cannot be read, nobody knows which file is missing or broken.
		return u.failed || !u.isLone() && rustc.PackageOf(file) == u.input && !rustc.Within(filepath.Join(u.input, "target"), file)
	} else if !slices.Contains([]string{contract.ConfigName, manifestName, "Cargo.lock", "rust-toolchain.toml"}, base) {
		return false
	}
	return u.failed || rustc.Within(dir, u.input) || u.reads[filepath.Join(dir, manifestName)]
}

// start verifies a unit, in place of the run in progress.
func (s *server) start(u *unit) {
	r, earlier := &run{ended: make(chan struct{}), saved: map[string]string{}, reads: u.reads}, u.run
	r.ctx, r.cancel = context.WithCancel(s.life)
	for _, d := range s.documents {
		r.saved[d.file] = readText(d.file)
	}
	if u.run = r; earlier != nil {
		earlier.cancel()
	}
	// Asking for the files that it reads costs a lone file another run of rustc.
	r.references = u.findReferences()
	inspects := !u.isLone() || r.references != u.references
	s.work.Go(func() {
		options := s.options
		var problems []verify.Finding
		options.Progress = s.log
		options.Reject = func(f verify.Finding) { problems = append(problems, f) }
		options.Watch = func(update verify.Update) { s.showEarly(u, r, update) }
		if inspects {
			options.Inspect = func(files []string) error { s.learn(u, r, files); return nil }
		}
		err := s.inTurn(r.ctx, func() {
			result, err := s.verify(r.ctx, []string{u.input}, options)
			s.conclude(u, r, result, problems, err)
		})
		if err != nil {
			s.conclude(u, r, nil, nil, err)
		}
	})
}

// inTurn does heavy work. It holds the cache only meanwhile, so that this can be trimmed and cleaned in between.
func (s *server) inTurn(ctx context.Context, work func()) error {
	if err := s.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turns.Release(1)
	release, err := upkeep.Use(ctx)
	if err != nil {
		return err
	}
	defer release()
	work()
	return nil
}

func (s *server) learn(u *unit, r *run, files []string) {
	reads := map[string]bool{}
	for _, file := range files {
		reads[realPath(file)] = true
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	maps.Copy(u.reads, reads)
	r.reads = reads
}

// showEarly keeps a slow kernel from holding back the verdict on a quick one.
func (s *server) showEarly(u *unit, r *run, update verify.Update) {
	k := update.Finished
	if k == nil || k.Expected != nil { // the end of the run says whether an entry is met
		return
	}
	early := &shown{Kernel: new(*k), run: r}
	time.AfterFunc(patience, func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if r.ctx.Err() == nil && !r.hasEnded() {
			u.kernels = slices.DeleteFunc(u.kernels, func(old *shown) bool { return old.Name == early.Name && old.run != r })
			u.kernels, u.notices = append(u.kernels, early), nil
			s.publish(nil)
		}
	})
}

// conclude shows the outcome of a run, unless it is stale.
func (s *server) conclude(u *unit, r *run, result *verify.Result, problems []verify.Finding, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if close(r.ended); r.ctx.Err() != nil {
		return
	}
	if none, ok := errors.AsType[*verify.NoKernelError](err); ok {
		result = &verify.Result{NotBuilt: none.NotBuilt}
	} else if err != nil {
		result = &verify.Result{Errors: []string{err.Error()}}
	}
	u.kernels, u.notices, u.failed = nil, nil, len(result.Errors) > 0
	if !u.failed {
		u.reads, u.references = r.reads, r.references
	}
	for _, k := range result.Kernels {
		u.kernels = append(u.kernels, &shown{Kernel: k, run: r})
	}
	for _, f := range problems {
		if u.isLone() && !forGPU.MatchString(readText(u.input)) && filepath.Ext(mainFile(f)) == ".rs" {
			s.log(f.String()) // it is the host's code, or a module of another file
		} else {
			u.notices = append(u.notices, report.Mistake(f))
		}
	}
	if len(problems) == 0 { // else they are the errors, with their places
		for _, text := range result.Errors {
			u.notices = append(u.notices, report.Mistake(verify.Finding{Message: text}))
		}
	}
	for _, n := range result.NotBuilt {
		u.notices = append(u.notices, report.Message{Kind: notBuilt, Text: report.Printable(n.String()), Locations: []verify.Location{n.Location()}})
	}
	for _, warning := range result.Warnings {
		s.log(warning)
	}
	s.log(u.input + ": " + report.Summary(result))
	s.publish(u)
}

func mainFile(f verify.Finding) string {
	if len(f.Locations) == 0 {
		return ""
	}
	return f.Locations[0].File
}
