package verify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/bundle"
	"github.com/cuq-verifier/cuq/internal/trusted/cache"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/theories"
)

// verdictCache keeps verdicts between runs. A kernel is compiled and lowered in every run, and its key
// is the result, so the key covers its callees, its contract and the Rust compiler. A nil cache
// keeps nothing.
type verdictCache struct {
	records cache.Records
	// setting is a digest of the tools and the flags.
	setting string
}

// cachedReport is a kernel's report, with the lines on which it stood.
type cachedReport struct {
	Places []place
	Kernel
	Module bundle.Kernel
	Text   string
	Advice []refute.Advice
}

// openCache returns nil if verdicts are not to be kept, or if the tools cannot be told from others.
func openCache(ctx context.Context, library *theories.Library, search refute.Options, options Options) *verdictCache {
	if options.NoCache {
		return nil
	}
	root, err := cache.Dir()
	if err != nil {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil
	}
	setting := []string{options.meaning(), library.Version}
	for _, program := range []string{self, library.Path} {
		digest, err := digestFile(program)
		if err != nil {
			return nil
		}
		setting = append(setting, digest)
	}
	if search.Solver != "" {
		version, _ := exec.CommandContext(ctx, string(search.Solver), "--version").Output() // a broken z3 says nothing
		setting = append(setting, string(version))
	}
	return &verdictCache{cache.Records(filepath.Join(root, cache.Verdicts)), cache.Key(setting...)}
}

func digestFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return hex.EncodeToString(sum.Sum(nil)), err
}

// reuseOr completes a lowered job's report from an earlier run, and says so. Or else it calls
// verify, and keeps the result.
func (c *verdictCache) reuseOr(j *job, verify func()) (recalled bool) {
	if c == nil {
		verify()
		return false
	}
	digest, places, digested := takeFingerprint(j.sources, j.entry.Name, j.entry.Span, j.module, j.ofMIR(), j.lowered)
	key := cache.Key(c.setting, digest)
	if text, found := c.records.Get(key); found && digested && j.recall(text, places) {
		return true
	}
	verify()
	if k := j.report; digested && j.isFinal() {
		if text, err := json.Marshal(cachedReport{places, *k, k.Module, k.Module.Text, adviceIn(k)}); err == nil {
			_ = c.records.Put(key, text) // a full or read-only cache costs only time
		}
	}
	return false
}

// caching is a prover that runs coqc unless it has accepted the same text before.
func (c *verdictCache) caching(coq judge.Prover) judge.Prover {
	if c == nil {
		return coq
	}
	return cachingProver{c, coq}
}

type cachingProver struct {
	*verdictCache
	coq judge.Prover
}

func (r cachingProver) Prove(ctx context.Context, module, text string, theorems []string) error {
	key, accepted := cache.Key(r.setting, text), strings.Join(theorems, " ")
	if stored, found := r.records.Get(key); found && string(stored) == accepted {
		return nil
	}
	if err := r.coq.Prove(ctx, module, text, theorems); err != nil {
		return err
	}
	_ = r.records.Put(key, []byte(accepted)) // a full or read-only cache costs only time
	return nil
}

func adviceIn(k *Kernel) (all []refute.Advice) {
	findings := slices.Clone(k.Warnings)
	for _, p := range k.Properties {
		findings = append(findings, p.Findings...)
	}
	for _, f := range findings {
		all = append(all, f.advice)
	}
	return all
}

// isFinal reports whether another run would give the same report, however much time it had.
func (j *job) isFinal() bool {
	open := slices.ContainsFunc(j.report.Properties, func(p Property) bool { return p.Verdict == judge.Unknown })
	return j.report.Error == nil && !j.troubled && (!open || !j.clock.wasLate())
}

func (j *job) recall(text []byte, places []place) bool {
	var r cachedReport
	if json.Unmarshal(text, &r) != nil || len(r.Places) != len(places) || len(r.Properties) != len(j.ofMIR()) {
		return false
	}
	move := &renumbering{from: r.Places, to: places, advice: r.Advice}
	move.findings(r.Warnings)
	for _, p := range r.Properties {
		move.findings(p.Findings)
		if p.Witness != nil {
			for _, event := range p.Witness.Events {
				move.location(event.Location)
			}
		}
	}
	if r.Module.Text = move.comments(r.Text); move.failed {
		return false
	}
	// No key covers these.
	r.Location, r.Listing, r.Requires, r.Expected = j.report.Location, j.report.Listing, j.report.Requires, j.report.Expected
	*j.report = r.Kernel
	j.report.Module = r.Module
	j.report.conclude(r.Properties)
	return true
}

// lineInComment matches the source position that package emit puts before each statement.
var lineInComment = regexp.MustCompile(`\(\* ([^*\n]+?):(\d+) `)

// renumbering takes a record from the lines on which its kernel stood to those on which it stands.
type renumbering struct {
	from, to []place
	advice   []refute.Advice
	// failed is set by a line whose new place is not known.
	failed bool
}

func (m *renumbering) location(at *Location) {
	if at == nil {
		return
	}
	i := slices.Index(m.from, place{at.File, at.Path, at.Line})
	if m.failed = m.failed || i < 0; i >= 0 {
		at.File, at.Path, at.Line = m.to[i].File, m.to[i].Path, m.to[i].Line
	}
}

// line renumbers a line of a file with this base name, or of any file if that is empty.
func (m *renumbering) line(base string, old int) int {
	moved := 0
	for i, from := range m.from {
		if from.Line == old && (base == "" || filepath.Base(from.File) == base) {
			m.failed, moved = m.failed || moved != 0 && moved != m.to[i].Line, m.to[i].Line
		}
	}
	return cmp.Or(moved, old)
}

func (m *renumbering) findings(findings []Finding) {
	for i, f := range findings {
		for n := range f.Locations {
			m.location(&f.Locations[n])
		}
		if n := slices.IndexFunc(m.advice, func(a refute.Advice) bool { return a.String() == f.Help }); n >= 0 {
			moved := slices.Clone(m.advice[n])
			for p, piece := range moved {
				if piece.Text == "" {
					moved[p].Line = m.line("", piece.Line)
				}
			}
			findings[i].Help = moved.String()
		}
	}
}

// comments renumbers the source lines that a Coq module quotes.
func (m *renumbering) comments(text string) string {
	return lineInComment.ReplaceAllStringFunc(text, func(quote string) string {
		parts := lineInComment.FindStringSubmatch(quote)
		line, _ := strconv.Atoi(parts[2]) // they are digits
		return fmt.Sprintf("(* %s:%d ", parts[1], m.line(parts[1], line))
	})
}
