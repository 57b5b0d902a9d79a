package verify

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/theories"
)

var (
	// propertyNames starts with those of [kernel.Properties], in the same order.
	propertyNames = []string{"race", "barrier", "memory", "panic", judge.Ensures, judge.Termination, judge.Resources, judge.PTX, judge.Launch}
	architecture  = regexp.MustCompile(`^sm_\d+[a-z]?$`)
)

// Options say what to verify, and at what cost. What JSON takes of them tells one [LastRun] from another.
type Options struct {
	Build rustc.Options
	// Kernels holds names, unique suffixes and globs. Empty means all.
	Kernels []string
	// Properties holds names, or "all". Empty means those that apply.
	Properties []string
	// PTX names a file to check in place of the release build's. It turns the property ptx on.
	PTX string
	// Emitted verifies the PTX of a Rust kernel, in place of its MIR.
	Emitted bool
	// Theories names a folder with a copy of the Coq library, to use in place of the embedded one.
	Theories string
	// Strict drops the implicit assumptions on the launch's sizes.
	Strict bool
	Jobs   int
	// Timeout is for one kernel. Each run of rustc on its crate gets as long again. Cargo's build and the Coq library's do not count.
	Timeout time.Duration
	Shard   Share
	// Amend, if set, adds to each kernel's contract before it is verified.
	Amend Amender `json:"-"`
	// Inspect, if set, is shown the files that the run depends on before any kernel is verified. Its error ends the run.
	Inspect func(inputs []string) error `json:"-"`
	// Reject, if set, is told of each reason for which an input cannot be read.
	Reject func(Finding) `json:"-"`
	// Coq, if set, spares the run from starting its own.
	Coq *Coq `json:"-"`
	// LastRun, if set, is given the result.
	LastRun *LastRun `json:"-"`
	// NoCache neither reads nor stores verdicts.
	NoCache bool
	// Progress is told of each slow step, and Watch of each kernel as it starts and as it ends.
	// Either may be nil, and is called from any goroutine.
	Progress func(string) `json:"-"`
	Watch    func(Update) `json:"-"`
	// Suggest, if set, infers a contract for a refuted kernel that has none.
	Suggest Suggester `json:"-"`

	library theories.Copy
	code    *assemblies
	// proves is set unless the kernels are only translated.
	proves bool
}

// Update is news of one kernel.
type Update struct {
	Name string
	// Total is the number of kernels in the run.
	Total int
	// Finished is nil as the kernel starts.
	Finished *Kernel
	Elapsed  time.Duration
	// Cached says that the verdicts come from an earlier run.
	Cached bool
}

// PropertyNames lists the properties in the order of reports.
func PropertyNames() []string { return slices.Clone(propertyNames) }

// meaning spells out the flags that change what a kernel or its contract is.
func (o Options) meaning() string {
	b := o.Build
	return fmt.Sprintf("%t %t %q %t %t %t %q %q %s", o.Strict, o.Emitted, b.Features, b.AllFeatures, b.NoDefaultFeatures, b.IgnoreLockfile, b.Toolchain, b.Arch, o.library.Digest())
}

// isPartial reports whether a property is left out that a plain run has.
func (o Options) isPartial() bool {
	return slices.ContainsFunc(propertyNames, func(name string) bool { return Options{}.wants(name) && !o.wants(name) })
}

// Validate finds a mistake in the options, which every run would report.
func (o Options) Validate() error {
	for _, name := range o.Properties {
		if name != "all" && !slices.Contains(propertyNames, name) {
			return fmt.Errorf("--property %q is none of %s and all", name, strings.Join(propertyNames, ", "))
		}
	}
	for _, pattern := range o.Kernels {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("--kernel %q is a malformed glob", pattern)
		}
	}
	switch {
	case o.Jobs < 1:
		return errors.New("--jobs must be at least 1")
	case o.Timeout <= 0:
		return errors.New("--timeout must be a positive duration, such as 30s")
	case o.Build.Arch != "" && !architecture.MatchString(o.Build.Arch):
		return fmt.Errorf("--arch %q is no architecture such as sm_70", o.Build.Arch)
	default:
		return nil
	}
}

func (o Options) tell(update Update) {
	if o.Watch != nil {
		o.Watch(update)
	}
}

func (o Options) wants(property string) bool {
	return len(o.Properties) == 0 || o.asksFor(property)
}

// asksFor reports whether a flag turns a property on.
func (o Options) asksFor(property string) bool {
	return slices.Contains(o.Properties, property) || slices.Contains(o.Properties, "all") || property == judge.PTX && o.PTX != ""
}

// selectKernels says which of names the patterns select. Each pattern has to select something.
func selectKernels(patterns, names []string) (map[string]bool, error) {
	if len(patterns) == 0 {
		return setOf(names), nil
	}
	var selected []string
	for _, pattern := range patterns {
		matched := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !matches(pattern, name) })
		switch {
		case slices.Contains(names, pattern):
			matched = []string{pattern}
		case len(matched) == 0:
			return nil, fmt.Errorf("--kernel %q matches none of the kernels: %s", pattern, strings.Join(names, ", "))
		case len(setOf(matched)) > 1 && !strings.ContainsAny(pattern, "*?["):
			return nil, fmt.Errorf("--kernel %q could be any of %s; give more of its path", pattern, strings.Join(matched, ", "))
		}
		selected = append(selected, matched...)
	}
	return setOf(selected), nil
}

// matches reports whether a pattern matches a Rust path, or an end of it that starts at a segment.
func matches(pattern, name string) bool {
	for more := true; more; _, name, more = strings.Cut(name, "::") {
		if matched, _ := path.Match(pattern, name); matched || pattern == name {
			return true
		}
	}
	return false
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}
