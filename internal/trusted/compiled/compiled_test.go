package compiled_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/compiled"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/emitted"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

const kernelsDir = "../../../testdata/kernels/"

type subject struct {
	kernel   *kernel.Kernel
	launches []kernel.Launch
	text     string
}

func compileAll(t *testing.T, path string) (all []subject) {
	t.Helper()
	entries := lowertest.Entries(t, path)
	text, err := entries[0].Crate.PTX(t.Context())
	require.NoError(t, err)
	for _, entry := range entries {
		lowered, err := lower.Lower(t.Context(), entry, lower.Options{})
		require.NoError(t, err, entry.Name)
		all = append(all, subject{lowered.Kernel, refute.Samples(t.Context(), lowered.Kernel, compiled.Samples), string(text)})
	}
	return all
}

func compile(t *testing.T, path string) subject {
	t.Helper()
	return compileAll(t, path)[0]
}

func parse(t *testing.T, text string) *emitted.Module {
	t.Helper()
	module, err := ptx.ParseModule("test.ptx", []byte(text))
	require.NoError(t, err)
	return &emitted.Module{File: "test.ptx", Module: module}
}

func (s subject) check(t *testing.T, text string) *compiled.Result {
	t.Helper()
	return s.checkIn(t, parse(t, text))
}

func (s subject) checkIn(t *testing.T, module *emitted.Module) *compiled.Result {
	t.Helper()
	code, err := module.Find(s.kernel.Name)
	require.NoError(t, err)
	target, err := compiled.Read(code)
	require.NoError(t, err)
	return compiled.Check(s.kernel, target, s.launches)
}

func messages(problems []compiled.Problem) (all []string) {
	for _, p := range problems {
		all = append(all, p.Message+": "+p.Note)
	}
	return all
}

// The saved files keep these faults testable once the compiler has none.
func TestSavedPTX(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]string{
		"handoff_by_store":     "",
		"handoff_by_fence":     "",
		"handoff_by_fetch_add": "this Release atomic update at sys scope is compiled to something weaker",
		"split_barrier":        "the compiler has copied a barrier to both sides of a branch",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile("testdata/" + name + ".ptx")
			require.NoError(t, err)
			result := compile(t, "testdata/"+name+".rs").check(t, string(text))
			assert.Empty(t, messages(result.Doubts))
			if fault == "" {
				assert.Empty(t, messages(result.Faults))
				return
			}
			require.Len(t, result.Faults, 1)
			assert.Contains(t, result.Faults[0].Message, fault)
		})
	}
}

func TestTheSuggestedWorkaroundsWork(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string][2]string{
		"handoff_by_fetch_add": {"(*flag).fetch_add(1, Ordering::Release);",
			"core::sync::atomic::fence(Ordering::SeqCst); (*flag).fetch_add(1, Ordering::SeqCst); core::sync::atomic::fence(Ordering::Acquire);"},
		"split_barrier": {"_syncthreads();", `core::arch::asm!("barrier.sync 0;");`},
	} {
		source, err := os.ReadFile("testdata/" + name + ".rs")
		require.NoError(t, err)
		require.Contains(t, string(source), edit[0])
		s := compile(t, lowertest.Write(t, strings.Replace(string(source), edit[0], edit[1], 1)))
		result := s.check(t, s.text)
		assert.Empty(t, messages(slices.Concat(result.Faults, result.Doubts)), name)
	}
}

var synchronising = regexp.MustCompile(`^\s*(\{?\s*)(atom|red|fence|membar|bar|barrier|shfl|vote|mbarrier\.(arrive|try_wait)|(ld|st)\.(relaxed|acquire|release))\b`)

// weakenings deletes an instruction, and takes each of its ordering and its scope one step down.
func weakenings(line string) []string {
	all := []string{""}
	for _, change := range [][2]string{
		{".acquire", ".relaxed"}, {".release", ".relaxed"}, {".sys", ".cta"}, {".gpu", ".cta"},
		{"atom.acq_rel", "atom.acquire"}, {"atom.acq_rel", "atom.release"}, {"fence.sc", "fence.acq_rel"},
		{"fence.acq_rel", "fence.relaxed"}, {"ld.relaxed", "ld.weak"}, {"st.relaxed", "st.weak"}, {"atom.add", "atom.cta.add"}, {"sync \t0", "sync 1"},
		{"mbarrier.arrive", "mbarrier.arrive.relaxed.cta"}, {"bar.arrive", "bar.sync"},
	} {
		if strings.Contains(line, change[0]) {
			all = append(all, strings.Replace(line, change[0], change[1], 1))
		}
	}
	return all
}

func TestNoWeakenedPTXStaysProved(t *testing.T) {
	t.Parallel()
	for _, name := range []string{
		"block/bitonic_sort", "block/histogram_shared", "block/matmul_tiled", "block/reduce_interleaved", "block/reverse_segments",
		"block/rms_norm", "block/scan_hillis_steele", "block/transpose_tiled", "warp/warp_sum_shuffle",
		"sync/broadcast_block_scope", "sync/last_block_missing_fence", "sync/mp_relaxed_flag", "sync/spin_lock_relaxed_unlock",
		"more_counters/flat_ring", "more_counters/named_signal",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := compile(t, kernelsDir+name+".rs")
			result := s.check(t, s.text)
			require.Empty(t, messages(slices.Concat(result.Faults, result.Doubts)))
			lines, mutants := strings.Split(s.text, "\n"), 0
			for i, line := range lines {
				if !synchronising.MatchString(line) {
					continue
				}
				for _, weaker := range weakenings(line) {
					mutants++
					result := s.check(t, strings.Join(slices.Concat(lines[:i], []string{weaker}, lines[i+1:]), "\n"))
					assert.NotEmpty(t, slices.Concat(result.Faults, result.Doubts), "line %d: %q for %q", i+1, weaker, line)
				}
			}
			assert.NotZero(t, mutants)
		})
	}
}

func TestGoAndCoqAgreeOnWhatSuffices(t *testing.T) {
	t.Parallel()
	modes := []kernel.Mode{{}}
	for ordering := kernel.Relaxed; ordering <= kernel.SeqCst; ordering++ {
		modes = append(modes, kernel.Mode{Atomic: true, Ordering: ordering, Scope: kernel.Scope(int(ordering) % 3)},
			kernel.Mode{Atomic: true, Ordering: ordering, Scope: kernel.Scope((int(ordering) + 1) % 3)})
	}
	sorted := map[bool][]compiled.Pairing{}
	for i := range 1200 {
		pick := func(prime int) kernel.Mode { return modes[(i/prime+i*prime)%len(modes)] }
		p := compiled.Pairing{Performs: compiled.Kind(i % 4), Asked: modes[1+i/4%10], Before: pick(3), Emitted: pick(7), After: pick(13)}
		sorted[p.Suffices()] = append(sorted[p.Suffices()], p)
	}
	require.Greater(t, min(len(sorted[true]), len(sorted[false])), 200)
	coqtest.Accepts(t, emit.Compiled{Weak: false}.Text(sorted[true]))
	coqtest.Accepts(t, emit.Compiled{Weak: true}.Text(sorted[false]))
	coqtest.Rejects(t, emit.Compiled{Weak: false}.Text(sorted[false][:1]))
}

func FuzzCheck(f *testing.F) {
	for _, name := range []string{"handoff_by_fence", "split_barrier"} {
		text, err := os.ReadFile("testdata/" + name + ".ptx")
		require.NoError(f, err)
		f.Add([]byte(strings.ReplaceAll(string(text), name, "k")))
	}
	barrier := kernel.Statement{Instruction: kernel.Meet{Target: kernel.FirstLocal, Name: 1, Value: term.Zero, Source: term.Zero}}
	k := &kernel.Kernel{Name: "k", Blocks: []kernel.Block{{Statements: []kernel.Statement{barrier}, Terminator: kernel.Return{}}}}
	launches := refute.Samples(f.Context(), k, 2)
	f.Fuzz(func(t *testing.T, text []byte) {
		if module, err := ptx.ParseModule("k.ptx", text); err == nil && len(module.Functions) > 0 {
			if target, err := compiled.Read(emitted.Code{Module: &emitted.Module{Module: module}, Function: module.Functions[0]}); err == nil {
				assert.NotNil(t, compiled.Check(k, target, launches))
			}
		}
	})
}
