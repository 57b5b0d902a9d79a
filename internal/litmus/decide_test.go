package litmus

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/coqtest"
)

// Placements of the threads, one for each column.
var (
	oneCTA  = []string{"cta 0,gpu 0", "cta 0,gpu 0", "cta 0,gpu 0", "cta 0,gpu 0"}
	ownCTAs = []string{"cta 0,gpu 0", "cta 1,gpu 0", "cta 2,gpu 0", "cta 3,gpu 0"}
	ownGPUs = []string{"cta 0,gpu 0", "cta 0,gpu 1"}
)

// build makes a test from threads that have `|` between them and `;` between their instructions.
func build(t *testing.T, places []string, threads, claim string) *Test {
	t.Helper()
	var columns [][]string
	rows := 0
	for i, code := range strings.Split(threads, "|") {
		columns = append(columns, append([]string{fmt.Sprintf("P%d@%s", i, places[i])}, strings.Split(code, ";")...))
		rows = max(rows, len(columns[i]))
	}
	text := "PTX test\n{}\n"
	for row := range rows {
		cells := make([]string, len(columns))
		for i, column := range columns {
			if row < len(column) {
				cells[i] = column[row]
			}
		}
		text += strings.Join(cells, " | ") + ";\n"
	}
	test, err := Parse("test", text+claim)
	require.NoError(t, err)
	return test
}

const (
	stale    = `exists (1:r0 = 1 /\ 1:r1 = 0)`
	bothZero = `exists (0:r0 = 0 /\ 1:r0 = 0)`
	bothOne  = `exists (0:r0 = 1 /\ 1:r0 = 1)`
	relayed  = `exists (2:r0 = 2 /\ 2:r1 = 0)`
)

func passing(publish, consume string) string {
	return "st.weak x, 1;" + publish + "|" + consume + "; ld.weak r1, x"
}

func buffering(between string) string {
	return "st.weak x, 1;" + between + "; ld.weak r0, y | st.weak y, 1;" + between + "; ld.weak r0, x"
}

func relay(release, update string) string {
	return "st.weak x, 1;" + release + "; st.relaxed.gpu f, 1 |" + update + "| ld.acquire.gpu r0, f; ld.weak r1, x"
}

func locked(attempt string) string {
	code := "L:" + attempt + "; ld.weak r1, x; add r1, r1, 1; st.weak x, r1; st.release.gpu m, 0"
	return code + "|" + code
}

func TestClaims(t *testing.T) {
	const iriw = "st.relaxed.gpu x, 1 | st.relaxed.gpu y, 1 | ld.acquire.gpu r0, x; %[1]s; ld.acquire.gpu r1, y | ld.acquire.gpu r0, y; %[1]s; ld.acquire.gpu r1, x"
	const disagree = `exists (2:r0 = 1 /\ 2:r1 = 0 /\ 3:r0 = 1 /\ 3:r1 = 0)`
	twoAndOne := []string{"cta 0,gpu 0", "cta 0,gpu 0", "cta 1,gpu 0"}
	for name, c := range map[string]struct {
		places         []string
		threads, claim string
		holds          bool
	}{
		"release and acquire":        {ownCTAs, passing("st.release.gpu f, 1", "ld.acquire.gpu r0, f"), stale, false},
		"no acquire":                 {ownCTAs, passing("st.release.gpu f, 1", "ld.relaxed.gpu r0, f"), stale, true},
		"cta scope within a cta":     {oneCTA, passing("st.release.cta f, 1", "ld.acquire.cta r0, f"), stale, false},
		"cta scope across ctas":      {ownCTAs, passing("st.release.cta f, 1", "ld.acquire.gpu r0, f"), stale, true},
		"gpu scope across gpus":      {ownGPUs, passing("st.release.gpu f, 1", "ld.acquire.gpu r0, f"), stale, true},
		"sys scope across gpus":      {ownGPUs, passing("st.release.sys f, 1", "ld.acquire.sys r0, f"), stale, false},
		"one-sided fences":           {ownCTAs, passing("fence.release.gpu; st.relaxed.gpu f, 1", "ld.relaxed.gpu r0, f; fence.acquire.gpu"), stale, false},
		"swapped fences":             {ownCTAs, passing("fence.acquire.gpu; st.relaxed.gpu f, 1", "ld.relaxed.gpu r0, f; fence.release.gpu"), stale, true},
		"fences around a weak flag":  {ownCTAs, passing("fence.acq_rel.gpu; st.weak f, 1", "ld.weak r0, f; fence.acq_rel.gpu"), stale, true},
		"a later store releases":     {ownCTAs, passing("st.release.gpu f, 2; st.relaxed.gpu f, 1", "ld.acquire.gpu r0, f"), stale, false},
		"atom starts an acquire":     {ownCTAs, passing("st.release.gpu f, 1", "atom.relaxed.gpu.add r0, f, 1; fence.acq_rel.gpu"), `exists (f = 2 /\ 1:r1 = 0)`, false},
		"red starts no acquire":      {ownCTAs, passing("st.release.gpu f, 1", "red.relaxed.gpu.add f, 1; fence.acq_rel.gpu"), `exists (f = 2 /\ 1:r1 = 0)`, true},
		"updates pass a release on":  {ownCTAs, relay("fence.acq_rel.gpu", "atom.relaxed.gpu.add r0, f, 1"), relayed, false},
		"the paper's SeqCst update":  {twoAndOne, relay("fence.acq_rel.cta", "fence.sc.gpu; atom.acq_rel.gpu.add r0, f, 1"), relayed, false},
		"the ABI's SeqCst update":    {twoAndOne, relay("fence.acq_rel.cta", "fence.sc.gpu; atom.acquire.gpu.add r0, f, 1"), relayed, true},
		"the ABI's fenced update":    {twoAndOne, relay("fence.acq_rel.cta", "fence.release.gpu; atom.relaxed.gpu.add r0, f, 1; fence.acquire.gpu"), relayed, true},
		"store buffering":            {ownCTAs, buffering("fence.acq_rel.gpu"), bothZero, true},
		"fence.sc":                   {ownCTAs, buffering("fence.sc.gpu"), bothZero, false},
		"fence.sc out of scope":      {ownCTAs, buffering("fence.sc.cta"), bothZero, true},
		"readers disagree":           {ownCTAs, fmt.Sprintf(iriw, "fence.acq_rel.gpu"), disagree, true},
		"readers agree":              {ownCTAs, fmt.Sprintf(iriw, "fence.sc.gpu"), disagree, false},
		"strong reads are coherent":  {ownCTAs, "st.relaxed.gpu x, 1 | ld.relaxed.gpu r0, x; ld.relaxed.gpu r1, x", stale, false},
		"weak reads are not":         {ownCTAs, "st.weak x, 1 | ld.weak r0, x; ld.weak r1, x", stale, true},
		"strong writes are ordered":  {ownCTAs, "st.relaxed.gpu x, 2; ld.relaxed.gpu r0, x | st.relaxed.gpu x, 1; ld.relaxed.gpu r0, x", `exists (0:r0 = 1 /\ 1:r0 = 2)`, false},
		"racing writes are not":      {ownCTAs, "st.weak x, 2; ld.weak r0, x | st.weak x, 1; ld.weak r0, x", `exists (0:r0 = 1 /\ 1:r0 = 2)`, true},
		"atomicity":                  {ownCTAs, "red.relaxed.gpu.add x, 1 | atom.relaxed.gpu.sub r0, x, 3", "forall (x = -2)", true},
		"atomicity out of scope":     {ownCTAs, "red.relaxed.cta.add x, 1 | atom.relaxed.gpu.sub r0, x, 3", "forall (x = -2)", false},
		"one cas wins":               {ownCTAs, "atom.relaxed.gpu.cas r0, x, 0, 1 | atom.relaxed.gpu.cas r0, x, 0, 2", `~exists (0:r0 = 0 /\ 1:r0 = 0 \/ x = 0)`, true},
		"load buffering":             {ownCTAs, "ld.weak r0, x; st.weak y, 1 | ld.weak r0, y; st.weak x, 1", bothOne, true},
		"no thin air by data":        {ownCTAs, "ld.weak r0, x; st.weak y, r0 | ld.weak r0, y; st.weak x, r0", "exists (0:r0 != 0)", false},
		"no thin air by control":     {ownCTAs, "ld.weak r0, x; beq r0, 0, E; st.weak y, 1; E: | ld.weak r0, y; beq r0, 0, E; st.weak x, 1; E:", bothOne, false},
		"a barrier":                  {oneCTA, buffering("bar.cta.sync 0"), `exists (0:r0 = 0 \/ 1:r0 = 0)`, false},
		"a barrier of another cta":   {ownCTAs, buffering("bar.cta.sync 0"), bothZero, true},
		"a barrier's second use":     {oneCTA, "bar.cta.sync 0; st.weak x, 1; bar.cta.sync 0 | bar.cta.sync 0; ld.weak r0, x; bar.cta.sync 0; ld.weak r1, x", `exists (1:r0 = 0 /\ 1:r1 = 1)`, true},
		"arrive publishes":           {oneCTA, passing("bar.cta.arrive 1", "bar.cta.sync 1"), "forall (1:r1 = 1)", true},
		"arrive does not wait":       {oneCTA, passing("bar.cta.sync 1", "bar.cta.arrive 1"), "forall (1:r1 = 1)", false},
		"crossed barriers hang":      {oneCTA, "bar.cta.sync 0; bar.cta.sync 1 | bar.cta.sync 1; bar.cta.sync 0", "exists (0 = 0)", false},
		"a skipped barrier hangs":    {oneCTA, "bar.cta.sync 0 | goto E; bar.cta.sync 0; E:", "exists (0 = 0)", false},
		"a quorum may omit a thread": {oneCTA, passing("bar.cta.sync 1, 0, 2", "bar.cta.sync 1, 0, 2") + "| bar.cta.sync 1, 0, 2", "forall (1:r1 = 1)", false},
		"a full quorum":              {oneCTA, passing("bar.cta.sync 1, 0, 2", "bar.cta.sync 1, 0, 2"), "forall (1:r1 = 1)", true},
		"a spin loop":                {ownCTAs, passing("st.release.gpu f, 1", "L: ld.acquire.gpu r0, f; beq r0, 0, L"), "forall (1:r1 = 1)", true},
		"a lock by cas":              {ownCTAs, locked("atom.acquire.gpu.cas r0, m, 0, 1; bne r0, 0, L"), "forall (x = 2)", true},
		"a lock by exch":             {ownCTAs, locked("atom.acquire.gpu.exch r0, m, 1; beq 1, r0, L"), "forall (x = 2)", true},
		"a lock without acquire":     {ownCTAs, locked("atom.relaxed.gpu.cas r0, m, 0, 1; bne r0, 0, L"), "forall (x = 2)", false},
		"a cas that succeeds":        {oneCTA, "L: atom.relaxed.gpu.cas r0, m, 0, 1; beq r0, 0, L", "exists (m = 1)", true},
		"an endless loop":            {oneCTA, "L: goto L", "exists (0 = 0)", false},
		"a counted loop":             {oneCTA, "L: red.relaxed.gpu.add x, 2; add r0, r0, 1; blt r0, 3, L", "forall (x = 6)", true},
		"a turn that matters":        {ownCTAs, "st.relaxed.gpu f, 1 | L: add r1, r1, 1; ld.relaxed.gpu r0, f; beq r0, 0, L", "exists (1:r1 = 2)", true},
		"arithmetic wraps":           {oneCTA, "ld r0, 2147483647; add r0, r0, 1; st.weak x, r0; ld.weak r1, x", "forall ~(0:r1 != -2147483648)", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result, err := Decide(t.Context(), coqtest.Library(t), build(t, c.places, c.threads, c.claim))
			require.NoError(t, err)
			require.NotNil(t, result.Holds, result.Unsupported)
			assert.Equal(t, c.holds, *result.Holds, "%s", result)
		})
	}
}

func TestAnAllowedExecutionIsShown(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("testdata/abi_update.litmus")
	require.NoError(t, err)
	test, err := Parse("abi_update.litmus", string(text))
	require.NoError(t, err)
	result, err := Decide(t.Context(), coqtest.Library(t), test)
	require.NoError(t, err)
	assert.Equal(t, `abi_update.litmus: holds: exists (P2:r0 == 2 /\ P2:r1 == 0)
  the model allows this execution, which meets the condition:
    e0  P0  st.weak data, 1                   writes 1
    e1  P0  fence.acq_rel.cta
    e2  P0  st.relaxed.gpu flag, 1            writes 1
    e3  P1  fence.sc.gpu
    e4  P1  atom.acquire.gpu.add r0, flag, 1  reads 1 from e2, writes 2
    e5  P2  ld.acquire.gpu r0, flag           reads 2 from e4
    e6  P2  ld.weak r1, data                  reads the initial 0
    coherence order: e2 < e4
    at the end: P2:r0 = 2, P2:r1 = 0
`, result.String())
}

func TestAnIncompleteSearchGivesNoAnswer(t *testing.T) {
	t.Parallel()
	repeat := func(code string, times int) string { return strings.Join(slices.Repeat([]string{code}, times), ";") }
	for reason, test := range map[string]*Test{
		"does more than wait":              build(t, ownCTAs, "st.relaxed.gpu f, 1 | L: add r1, r1, 1; ld.relaxed.gpu r0, f; beq r0, 0, L", "exists (1:r1 = 9)"),
		"a loop of P1 does more":           build(t, ownCTAs, "st.weak m, 1 | L: atom.relaxed.gpu.cas r0, m, 1, 2; bne r0, 1, L", "exists (m = 7)"),
		"P0 runs too many instructions":    build(t, oneCTA, "L: add r0, r0, 1; bne r0, 0, L", "exists (0:r0 = 0)"),
		"more than 64 accesses":            build(t, oneCTA, repeat("st.weak x, 1", 40)+"|"+repeat("st.weak y, 1", 40), "exists (x = 1)"),
		"more than 3 candidate executions": build(t, ownCTAs, buffering("fence.sc.gpu; fence.sc.gpu"), bothZero),
		"more than 2000000 choices":        build(t, oneCTA, repeat("st.weak x, 1", 15)+"|"+repeat("st.weak x, 2", 15), "exists (x = 3)"),
	} {
		result, err := decide(t.Context(), coqtest.Library(t), test, 3)
		require.NoError(t, err)
		assert.Nil(t, result.Holds, reason)
		assert.Contains(t, result.Unsupported, reason)
	}
}

func TestEveryBatchIsJudged(t *testing.T) {
	t.Parallel()
	// The read takes a value that its own thread has overwritten, in each of the 560 orders of the writes.
	test := build(t, ownCTAs, "st.weak x, 1; st.weak x, 2; ld.weak r0, x | st.weak x, 3; st.weak x, 3; st.weak x, 3 | st.weak x, 4; st.weak x, 4; st.weak x, 4", "exists (0:r0 = 1)")
	result, err := Decide(t.Context(), coqtest.Library(t), test)
	require.NoError(t, err)
	assert.Equal(t, new(false), result.Holds)
	assert.Equal(t, 560, result.Rejected)
}
