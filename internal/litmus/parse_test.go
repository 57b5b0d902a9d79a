package litmus

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sample = `PTX sample
"a comment
of two lines"
{ x=1; P1:r0=2; 0: r1 = 0x10 }
 P0@cta 0,gpu 0 | P1@cta 1, gpu 2 ;
 st.weak x, 2   | L: ld.weak r1, x ;
                | beq r1, 1, L ;
~exists (P1:r1 = 2 /\
  x != -1)
`

func TestParse(t *testing.T) {
	test, err := Parse("t", sample)
	require.NoError(t, err)
	assert.Equal(t, "sample", test.Name)
	assert.Equal(t, NotExists, test.Quantifier)
	assert.Equal(t, `(P1:r1 = 2 /\ x != -1)`, test.Condition)
	assert.Equal(t, []int32{1}, test.initial)
	assert.Equal(t, map[string]int32{"r1": 16}, test.threads[0].registers)
	second := test.threads[1]
	assert.Equal(t, []int{1, 2, 0, 7}, []int{second.cta, second.gpu, second.labels["L"], second.code[1].line})
}

func TestAFileSavedOnWindowsIsTheSameTest(t *testing.T) {
	plain, err := Parse("t", sample)
	require.NoError(t, err)
	saved, err := Parse("t", "\ufeff"+strings.ReplaceAll(sample, "\n", "\r\n"))
	require.NoError(t, err)
	assert.Equal(t, plain, saved)
}

func TestMalformedTestsNameTheirLine(t *testing.T) {
	for _, c := range []struct{ old, edited, message string }{
		{"PTX sample", "X86 sample", "t:1: a PTX litmus test starts with"},
		{"x=1;", "x=1; x=2;", "t:4: `x` has two initial values"},
		{"x=1;", "3=1;", "t:4: only a location or a register"},
		{"P1:r0", "P2:r0", "t:4: the test has no thread `P2`"},
		{"0x10", "1z", "t:4: `1z` is not a number"},
		{"P1@", "P3@", "t:5: this column must be named P1"},
		{"cta 1", "cta -1", "t:5: "},
		{"st.weak", "st.acquire.gpu", "t:6: `st.acquire.gpu` is not an instruction"},
		{"st.weak", "st.relaxed", "t:6: `st.relaxed` is not an instruction"},
		{"st.weak x, 2", "st.weak x", "t:6: `st.weak` has the wrong number of operands"},
		{"st.weak x, 2", "st.weak r0, 2", "t:6: `r0` is not the name of a location"},
		{"st.weak x, 2", "st.weak x, y", "t:6: `y` is not a register"},
		{"st.weak x, 2", "st.weak [x], 2", "t:6: "},
		{"st.weak x, 2", "bar.cta.sync 1, 1, 0", "t:6: a barrier's quorum must be at least 1"},
		{"| beq", "beq", "t:7: each row needs 2 columns"},
		{"1, L ;", "1, L | ;", "t:7: each row needs 2 columns"},
		{"1, L ;", "1, M ;", "t:7: P1 has no label `M`"},
		{"beq r1, 1, L", "L:", "t:7: P1 has the label `L` twice"},
		{"x != -1", "y != -1", "t:9: the test has no location `y`"},
		{"x != -1", "x !=", "t:9: "},
		{"x != -1", strings.Repeat("(", 5000), "t:9: a test may have at most 1000 pairs"},
	} {
		_, err := Parse("t", strings.Replace(sample, c.old, c.edited, 1))
		var syntax *SyntaxError
		if assert.ErrorAs(t, err, &syntax, c.message) {
			assert.Contains(t, syntax.Error(), c.message)
		}
	}
}

func TestWhatTheModelLacksIsUnsupported(t *testing.T) {
	for _, c := range []struct{ old, edited, reason string }{
		{"x=1;", "x=1; y @ generic aliases x;", "line 4: `y` is an alias through the generic proxy"},
		{"st.weak x, 2", "fence.proxy.alias", "line 6: `fence.proxy.alias` needs proxies"},
		{"st.weak x, 2", "sust.weak x, 2", "line 6: `sust.weak` needs proxies"},
		{"st.weak x, 2", "fence.sc.cluster", "needs cluster scope"},
		{"x, 2", "x, 4294967296", "does not fit in 32 bits"},
	} {
		_, err := Parse("t", strings.Replace(sample, c.old, c.edited, 1))
		var unsupported *Unsupported
		if assert.ErrorAs(t, err, &unsupported, c.reason) {
			assert.Contains(t, unsupported.Error(), c.reason)
		}
	}
}

// FuzzParse wants a test that can be enumerated, or an error with a line of the file.
func FuzzParse(f *testing.F) {
	example, err := os.ReadFile("testdata/abi_update.litmus")
	require.NoError(f, err)
	for _, text := range []string{sample, string(example)} {
		for length := 0; length <= len(text); length += 7 {
			f.Add(text[:length])
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		test, err := Parse("t", text)
		if syntax, ok := errors.AsType[*SyntaxError](err); ok {
			require.Positive(t, syntax.Line)
			require.LessOrEqual(t, syntax.Line, 1+strings.Count(text, "\n"))
		} else if err == nil {
			for c := range (&enumeration{candidate: candidate{test: test}}).all {
				require.Len(t, c.encode().execution.Events, len(c.events))
				break
			}
		}
	})
}
