package suggest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

func confirmed(file string, requires ...string) Outcome {
	return Outcome{Suggestion: Suggestion{Requires: requires}, File: file, Table: "k", Report: &verify.Kernel{Name: "k", Verdict: judge.Proved}}
}

func TestWriteKeepsWhatIsThere(t *testing.T) {
	const added = "    'n > 1'\n"
	for before, after := range map[string]string{
		"":                                    "[kernels.k]\nrequires = ['n > 1']\n",
		"# ours\n[kernels.j]":                 "# ours\n[kernels.j]\n\n[kernels.k]\nrequires = ['n > 1']\n",
		"[kernels.\"k\"] # why":               "[kernels.\"k\"] # why\nrequires = ['n > 1']\n",
		"[kernels.k]\r\n# x\r\n":              "[kernels.k]\r\nrequires = ['n > 1']\r\n# x\r\n",
		"[kernels.k]\nrequires = []\n":        "[kernels.k]\nrequires = [\n" + added + "]\n",
		"[kernels.k]\nrequires = \"a\" # ]\n": "[kernels.k]\nrequires = [\"a\",\n" + added + "] # ]\n",
		"[kernels.k]\nrequires = [\n  'a[0]' # b, c\n] # d\n":   "[kernels.k]\nrequires = [\n  'a[0]', # b, c\n" + added + "] # d\n",
		"[kernels.k]\nrequires = [\n  'a', # b\n]\n[kernels.j]": "[kernels.k]\nrequires = [\n  'a', # b\n" + added + "]\n[kernels.j]",
		"kernels.k = { requires = ['a'] }":                      "kernels.k = { requires = ['a',\n" + added + "] }",
	} {
		file := filepath.Join(t.TempDir(), contract.ConfigName)
		require.NoError(t, os.WriteFile(file, []byte(before), 0o600))
		written, err := Write([]Outcome{confirmed(file, "n > 1")})
		require.NoError(t, err, before)
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, after, string(text))
		assert.Equal(t, []string{file}, written)
	}
}

func TestWriteFollowsALinkAndLeavesWhatItCannotExtend(t *testing.T) {
	dir := t.TempDir()
	file, target := filepath.Join(dir, contract.ConfigName), filepath.Join(dir, "shared.toml")
	const inline = "kernels.k = { may_alias = ['a, b'] }\n"
	require.NoError(t, os.WriteFile(target, []byte(inline), 0o600))
	require.NoError(t, os.Symlink(target, file))
	other := confirmed(file, "n > 1")
	other.Table = "j"
	_, err := Write([]Outcome{other, confirmed(file, "n > 1")})
	require.ErrorContains(t, err, "write the entry of `k` as a table")
	_, err = Write([]Outcome{other})
	require.NoError(t, err)
	text, err := os.ReadFile(target)
	require.NoError(t, err)
	assert.Equal(t, inline+"\n[kernels.j]\nrequires = ['n > 1']\n", string(text))
}

func TestTheOutputLoadsWhateverTheNames(t *testing.T) {
	nameless := confirmed("c/\x01\n[", "n > 3")
	nameless.Table = ""
	text := TOML([]Outcome{confirmed("a", "n > 1", "m > b'\\''"), confirmed("b", "n > 2"), nameless})
	config, err := contract.ParseConfig(contract.ConfigName, text)
	require.NoError(t, err, text)
	assert.Len(t, config.Entries, 1)
	assert.Equal(t, 3, strings.Count(text, "n > "))
}

func TestAnUnfinishedSearchBlamesNoKernel(t *testing.T) {
	o := confirmed("a")
	o.Report.Verdict = judge.Refuted
	assert.Contains(t, TOML([]Outcome{o}), "looks faulty")
	o.RanOutOfTime = true
	assert.Contains(t, TOML([]Outcome{o}), "not confirmed: the search ran out of time")
}
