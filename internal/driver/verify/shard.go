package verify

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/cache"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
)

// Share names one of several runs that split the kernels. The zero Share is the whole.
type Share struct {
	// Index counts from 1.
	Index int `json:"index"`
	Count int `json:"count"`
}

// ParseShare reads "I/N".
func ParseShare(text string) (Share, error) {
	before, after, _ := strings.Cut(text, "/")
	index, badIndex := strconv.Atoi(before)
	count, badCount := strconv.Atoi(after)
	if badIndex != nil || badCount != nil || index < 1 || index > count {
		return Share{}, fmt.Errorf("--shard %q is not I/N with I from 1 to N, such as 2/3", text)
	}
	return Share{index, count}, nil
}

func (s Share) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Shard says which part of a run a result holds, so that [Merge] can tell when it has them all.
type Shard struct {
	Share
	// Total is the number of kernels in all shards.
	Total int `json:"total"`
	// Positions has the place of each of this shard's kernels in the whole report, from 0.
	Positions []int `json:"positions"`
	// Run is a digest of all the kernels' names, of the files that they depend on, and of what was asked about them.
	Run string `json:"run"`
}

// split deals the jobs out in the order of their names, so that the order of the inputs does not matter.
func split(jobs []*job, inputs []string, options Options) ([]*job, *Shard) {
	shard := &Shard{Share: options.Shard, Total: len(jobs), Positions: []int{}}
	sorted := slices.SortedStableFunc(slices.Values(jobs), func(a, b *job) int {
		return cmp.Or(cmp.Compare(a.entry.Name, b.entry.Name), cmp.Compare(a.report.Location.Path, b.report.Location.Path))
	})
	run := append(buildSettings(), options.meaning(), digestInputs(inputs))
	for i, j := range sorted {
		run = append(run, fmt.Sprint(j.entry.Name, j.properties, j.ifApplicable, j.report.Requires, j.report.Listing))
		if i%shard.Count == shard.Index-1 {
			shard.Positions = append(shard.Positions, slices.Index(jobs, j))
		}
	}
	shard.Run = cache.Key(run...)
	slices.Sort(shard.Positions)
	var own []*job
	for _, position := range shard.Positions {
		own = append(own, jobs[position])
	}
	return own, shard
}

// buildSettings holds cuq's version, and the variables by which cargo compiles the same files differently.
// It leaves out the binary itself, which each shard's machine may build anew.
func buildSettings() []string {
	settings := lists.Filter(os.Environ(), cargoSetting.MatchString)
	slices.Sort(settings)
	if info, ok := debug.ReadBuildInfo(); ok {
		settings = append(settings, info.Main.Version)
	}
	return settings
}

var cargoSetting = regexp.MustCompile(`^(\w*RUSTFLAGS|CARGO_PROFILE_\w+)=.`)

// Part is a result with the name of the file that held it.
type Part struct {
	File string
	*Result
}

// Merge joins either all the shards of one run, or results that are no shards.
func Merge(parts []Part) (*Result, error) {
	whole := &Result{Kernels: []*Kernel{}}
	if slices.ContainsFunc(parts, func(p Part) bool { return p.Shard != nil }) {
		parts = slices.Clone(parts)
		if err := sortShards(parts); err != nil {
			return nil, err
		}
	}
	positions := map[*Kernel]int{}
	for _, part := range parts {
		whole.Kernels = append(whole.Kernels, part.Kernels...)
		whole.Errors, whole.Warnings = union(whole.Errors, part.Errors), union(whole.Warnings, part.Warnings)
		whole.NotBuilt = union(whole.NotBuilt, part.NotBuilt)
		for i, k := range part.Kernels {
			if part.Shard != nil {
				positions[k] = part.Shard.Positions[i]
			}
		}
	}
	if len(whole.Kernels)+len(whole.Errors) == 0 {
		return nil, errors.New("the reports hold no kernel")
	}
	whole.forgetBuilt(whole.Kernels...)
	slices.SortStableFunc(whole.Kernels, func(a, b *Kernel) int { return cmp.Compare(positions[a], positions[b]) })
	return whole, nil
}

// sortShards fails unless the parts are each shard of one run, once.
func sortShards(parts []Part) error {
	first := parts[0]
	for _, part := range parts {
		switch {
		case part.Shard == nil:
			return fmt.Errorf("%s is no shard, and cannot be merged with shards", part.File)
		case part.Shard.Count != first.Shard.Count:
			return fmt.Errorf("%s is shard %s, but %s is shard %s", first.File, first.Shard.Share, part.File, part.Shard.Share)
		case part.Shard.Run != first.Shard.Run:
			return fmt.Errorf("%s and %s are of different runs: their kernels, input files, flags or versions of cuq differ", first.File, part.File)
		case part.Shard.Index < 1 || part.Shard.Index > part.Shard.Count || len(part.Shard.Positions) != len(part.Kernels):
			return fmt.Errorf("%s does not hold the kernels of shard %s", part.File, part.Shard.Share)
		}
	}
	slices.SortStableFunc(parts, func(a, b Part) int { return cmp.Compare(a.Shard.Index, b.Shard.Index) })
	var positions []int
	for i, part := range parts {
		if i > 0 && part.Shard.Index == parts[i-1].Shard.Index {
			return fmt.Errorf("%s and %s are both shard %s", parts[i-1].File, part.File, part.Shard.Share)
		}
		positions = append(positions, part.Shard.Positions...)
	}
	if len(parts) < first.Shard.Count {
		gap := 0
		for gap < len(parts) && parts[gap].Shard.Index == gap+1 {
			gap++
		}
		return fmt.Errorf("shard %s is missing; got %d of %d reports", Share{gap + 1, first.Shard.Count}, len(parts), first.Shard.Count)
	}
	if slices.Sort(positions); len(positions) != first.Shard.Total || len(slices.Compact(positions)) != first.Shard.Total {
		return errors.New("the shards do not hold all the kernels of their run")
	}
	return nil
}

func union[T comparable](known, more []T) []T {
	for _, item := range more {
		if !slices.Contains(known, item) {
			known = append(known, item)
		}
	}
	return known
}
