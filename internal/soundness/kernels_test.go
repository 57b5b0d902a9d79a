package soundness_test

import (
	"context"
	"flag"
	"fmt"
	"math/big"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/evidence"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

var (
	kernels = flag.Int("kernels", 12, "how many random kernels to both run and prove")
	mutants = flag.Int("mutants", 12, "how many mutants of the labelled kernels to both run and prove")
)

// searchTime ends the rare search that takes minutes. What it has not shown by then counts as open.
const searchTime = 8 * time.Second

// tally counts the properties that runs refute, that Coq proves, and that stay open.
type tally struct{ refuted, proved, open atomic.Int64 }

func newTally(t *testing.T) *tally {
	t.Helper()
	counts := &tally{}
	t.Cleanup(func() {
		t.Logf("properties: %d refuted, %d proved, %d open", counts.refuted.Load(), counts.proved.Load(), counts.open.Load())
		assert.Positive(t, counts.refuted.Load())
		assert.Positive(t, counts.proved.Load())
	})
	return counts
}

// confront requires that no property is both refuted by a run and claimed by the search. It returns a
// module in which Coq checks the claims, which fails if Go's goals differ from Coq's.
func (counts *tally) confront(t *testing.T, module string, k *kernel.Kernel, about string) (text string, isSafe bool) {
	t.Helper()
	refutations := refute.Quick(t.Context(), k)
	ctx, cancel := context.WithTimeout(t.Context(), searchTime)
	defer cancel()
	result := prove.Prove(ctx, k, prove.Options{IsRefuted: func([]kernel.Suspicion) bool { return len(refutations) > 0 }})
	for _, refutation := range refutations {
		require.NotContains(t, result.Established, refutation.Witness.Fault, "%s\n%s", refutation.Explanation.Headline, about)
	}
	counts.refuted.Add(int64(len(refutations)))
	counts.proved.Add(int64(len(result.Established)))
	counts.open.Add(int64(len(kernel.Properties) - len(refutations) - len(result.Established)))
	if result.Outline == nil {
		return "", false
	}
	file := &coq.File{Predefined: emit.NewFile().Predefined}
	file.Comment(about)
	emit.DefineKernel(file, k, nil)
	file.Define(emit.OutlineName, coq.Ident("proof_outline"), evidence.Outline(result.Outline))
	check := coq.App("check", emit.KernelName, emit.ContractName, emit.OutlineName, coq.ListOf(result.Established, emit.Property))
	file.Theorem("checked", coq.App("eq", check, coq.Bool(true)), emit.ByComputation)
	return fmt.Sprintf("Module %s.\n%s\nEnd %[1]s.\n", module, file), len(result.Established) == len(kernel.Properties)
}

func checkerImports() string { return emit.Claims{Proved: kernel.Properties}.NewFile().String() }

// kernelPhrases mostly keep to a thread's own cells and to uniform conditions, so that many kernels are right.
var kernelPhrases = map[string]phrase{
	"statement": {
		leaves: lines(`
*tile.add($own) = v;
v ^= *tile.add($own);
gpu::sync_threads();
gpu::sync_threads(); v += *tile.add($cell); gpu::sync_threads();
gpu::sync_threads(); v += *tile.add($cell);
*out.add($global) = v;
v += *out.add($global);
v += x.get($global).copied().unwrap_or(1);
v = gpu::device::fetch_add_$ordering(counter, 1);
gpu::block::fetch_add_relaxed(tile.add($cell), 1);
gpu::sync_warp(gpu::FULL_MASK); v += *tile.add(t ^ $small); gpu::sync_warp(gpu::FULL_MASK);
v += gpu::shuffle_down(gpu::FULL_MASK, v, $small);
v += gpu::ballot(gpu::FULL_MASK, $personal).count_ones();
if t < 16 { gpu::sync_warp(0xffff); v += *tile.add(t ^ $small); gpu::sync_warp($half); }
if i == 0 { *counter.add(2) = v; gpu::$scope::store_$release(counter.add(1), 1); } else if gpu::$scope::load_$acquire(counter.add(1)) == 1 { v += *counter.add(2); }
while gpu::device::compare_and_swap_acquire(counter.add(3), 0, 1) != 0 {} *counter.add(4) += v; gpu::$scope::store_$release(counter.add(3), 0);
gpu::device::fence();`),
		others: lines(`
$statement $statement
$statement $statement
if $uniform { $statement }
if $uniform { $statement } else { $statement }
if $personal { $statement }
if $uniform { return; }
for round in 0..n { v += round; $statement }
for _ in 0..$small { $statement }
{ let mut half = size / 2; while half > 0 { gpu::sync_threads(); if t < half { *tile.add(t) += *tile.add(t + half); } half /= 2; } $statement }
{ let mut at = i; while at < x.len() { v += x[at]; at += size * $small; } $statement }`),
	},
	"own":      {leaves: []string{"t", "t", "t", "t", "size - 1 - t", "t ^ 1", "t / 2"}},
	"cell":     {leaves: []string{"0", "t ^ $small", "(t + $small) % size", "size - 1 - t", "t / $small", "t + 1", "v as usize % size"}},
	"global":   {leaves: []string{"i", "i", "i", "i", "i", "i ^ 1", "t", "i + 1"}},
	"uniform":  {leaves: []string{"n > $small", "gpu::block_idx_x() % 2 == 0", "x.len() > size", "*tile > $small"}},
	"personal": {leaves: []string{"t < $small", "t < 32", "t % 2 == 0", "v > $small", "i < x.len()"}},
	"half":     {leaves: []string{"0xffff", "0xffff", "0xff << (t & 8)", "0x1ffff"}},
	"scope":    {leaves: []string{"device", "device", "device", "block"}},
	"release":  {leaves: []string{"release", "release", "release", "relaxed"}},
	"acquire":  {leaves: []string{"acquire", "acquire", "acquire", "relaxed"}},
	"ordering": {leaves: []string{"relaxed", "acq_rel"}},
}

const randomKernel = `//@ requires $shape && out.len() >= grid_dim.x * block_dim.x && counter.len() >= 5
//@ requires counter[1] == 0 && counter[3] == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn k%d(x: &[u32], out: *mut u32, counter: *mut u32, n: u32) {
    let (t, i, size, mut v) = (gpu::thread_idx_x() as usize, gpu::global_x() as usize, gpu::block_dim_x() as usize, n);
    let tile = gpu::shared!(u32; 64);
    *tile.add(t) = 0;
    $statement
    $statement
}
`

func kernelHeader(t *testing.T) string {
	t.Helper()
	gpu, err := filepath.Abs("../../testdata/kernels/gpu.rs")
	require.NoError(t, err)
	return fmt.Sprintf("#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]\n#[path = %q]\nmod gpu;\n", gpu)
}

func TestNoRandomKernelThatFaultsIsProved(t *testing.T) {
	t.Parallel()
	counts := newTally(t)
	for first := 0; first < *kernels; first += batch {
		t.Run(fmt.Sprint(first), func(t *testing.T) {
			t.Parallel()
			d := dice{rand.New(rand.NewPCG(*seed, uint64(first))), kernelPhrases}
			sources := make([]string, min(batch, *kernels-first))
			for i := range sources {
				shape := pick(d, "block_dim.x == 32", "block_dim.x == 64", "block_dim.x <= 64 && block_dim.x % 32 == 0")
				sources[i] = d.expand(strings.Replace(fmt.Sprintf(randomKernel, i), "$shape", shape, 1), "", 2)
			}
			file := checkerImports()
			path := lowertest.Write(t, kernelHeader(t)+strings.Join(sources, ""))
			compiled := lowerEmitted(t, path)
			for i, k := range lowertest.File(t, path) {
				module, isSafe := counts.confront(t, fmt.Sprint("K", i), k, sources[i])
				if file += module; isSafe {
					agreeOnFaults(t, compiled[i].Kernel, sources[i])
				}
			}
			coqtest.Accepts(t, file)
		})
	}
}

func TestNoMutantThatFaultsIsProved(t *testing.T) {
	t.Parallel()
	counts := newTally(t)
	files, err := filepath.Glob("../../testdata/kernels/*/*.rs")
	require.NoError(t, err)
	files = slices.DeleteFunc(files, func(path string) bool { return strings.Contains(path, "defaults") }) // some are refused
	const perKernel = 4
	for first := 0; first < *mutants; first += perKernel {
		t.Run(fmt.Sprint(first), func(t *testing.T) {
			t.Parallel()
			d := dice{Rand: rand.New(rand.NewPCG(*seed, uint64(first)))}
			path, file := pick(d, files...), checkerImports()
			original := lowertest.File(t, path)[0]
			for i := range perKernel {
				mutant := d.mutate(original)
				module, _ := counts.confront(t, fmt.Sprint("K", i), mutant, path+"\n"+mutant.String())
				file += module
			}
			coqtest.Accepts(t, file)
		})
	}
}

// mutate changes a bound, an index, an ordering or a cast.
func (d dice) mutate(k *kernel.Kernel) *kernel.Kernel {
	for {
		mutant := *k
		mutant.Locals, mutant.Blocks = slices.Clone(k.Locals), slices.Clone(k.Blocks)
		block := &mutant.Blocks[d.IntN(len(k.Blocks))]
		block.Statements = slices.Clone(block.Statements)
		if at := d.IntN(len(block.Statements) + 1); at < len(block.Statements) {
			block.Statements[at].Instruction = d.mutateInstruction(&mutant, block.Statements[at].Instruction)
		} else if branch, ok := block.Terminator.(kernel.Branch); ok {
			branch.Condition = d.mutateTerm(branch.Condition)
			block.Terminator = branch
		}
		if mutant.String() != k.String() {
			return &mutant
		}
	}
}

func (d dice) mutateInstruction(k *kernel.Kernel, instruction kernel.Instruction) kernel.Instruction {
	switch in := instruction.(type) {
	case kernel.Assign:
		if d.IntN(3) == 0 {
			k.Locals[in.Target-kernel.FirstLocal].Type = pick(d, term.U8, term.I16, term.I32)
		} else {
			in.Value = d.mutateTerm(in.Value)
		}
		return in
	case kernel.Load:
		in.Mode.Ordering, in.Address.Offset = kernel.Relaxed, d.mutateTerm(in.Address.Offset)
		return in
	case kernel.Store:
		in.Mode.Ordering, in.Address.Offset = kernel.Relaxed, d.mutateTerm(in.Address.Offset)
		return in
	case kernel.Update:
		in.Success, in.Scope = pick(d, kernel.Relaxed, in.Success), pick(d, kernel.Cta, in.Scope)
		return in
	case kernel.Fence:
		in.Ordering, in.Scope = pick(d, kernel.Acquire, kernel.Release), pick(d, kernel.Cta, in.Scope)
		return in
	default:
		return in
	}
}

func (d dice) mutateTerm(t *term.Term) *term.Term {
	var parts []*term.Term
	t.Walk(func(part *term.Term) { parts = append(parts, part) })
	part := pick(d, parts...)
	changed := pick(d, term.Add(part, term.One), term.Sub(part, term.One), term.Div(part, term.Const(big.NewInt(2))), part)
	if part.Is(term.OpLess) || part.Is(term.OpAtMost) {
		changed = pick(d, term.AtMost, term.Less)(part.Args[0], part.Args[1])
	}
	return t.Replace(map[*term.Term]*term.Term{part: changed})
}
