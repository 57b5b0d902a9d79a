package bundle

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/emit"
)

const firstRelease release = "2560476"

// releasedBundles maps each sample's name to its files.
func releasedBundles(t *testing.T) map[string]fstest.MapFS {
	dir := t.TempDir()
	require.NoError(t, exec.Command("tar", "-xf", "../../../testdata/released/bundles.tar.xz", "-C", dir).Run())
	root, all := os.DirFS(filepath.Join(dir, "bundles")), map[string]fstest.MapFS{}
	require.NoError(t, fs.WalkDir(root, ".", func(file string, entry fs.DirEntry, err error) error {
		if name, rest, _ := strings.Cut(file, "/"); err == nil && !entry.IsDir() {
			if all[name] == nil {
				all[name] = fstest.MapFS{}
			}
			all[name][rest] = &fstest.MapFile{}
			all[name][rest].Data, err = fs.ReadFile(root, file)
		}
		return err
	}))
	require.Len(t, all, 6)
	return all
}

func edited(files fstest.MapFS, edit func(file, text string) string) fstest.MapFS {
	changed := fstest.MapFS{}
	for file, contents := range files {
		changed[file] = &fstest.MapFile{Data: []byte(edit(file, string(contents.Data)))}
	}
	return changed
}

func TestReleasedBundlesAreReadAlsoFromAWindowsCheckout(t *testing.T) {
	for name, files := range releasedBundles(t) {
		plain, err := read(files)
		require.NoError(t, err, name)
		saved, err := read(edited(files, func(_, text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }))
		require.NoError(t, err, name)
		assert.Equal(t, plain, saved, name)
		assert.EqualValues(t, firstRelease, plain.Release, name)
		if name == "by_hand" {
			assert.Subset(t, theoremsIn(plain.Kernels[1].Text), []string{"contract_satisfiable", "race_refuted", "memory_safe"})
			assert.Subset(t, theoremsIn(plain.Kernels[2].ByHand.Text), []string{"contract_satisfiable", "race_free", "ptx_model_safe"})
		}
	}
}

func TestATamperedReleasedBundleIsRejected(t *testing.T) {
	files := releasedBundles(t)["by_hand"]
	for _, c := range []struct{ file, old, new, reason string }{
		{"theories/Model/Properties.v", "~ first_fault", "True \\/ ~ first_fault", "is not that of cuq 2560476"},
		{ManifestFile, `"race": "refuted"`, `"race": "proved"`, "where cuq writes"},
		{ManifestFile, `"race": "refuted"`, `"race": "refuted", "termination": "proved"`, `unknown field "termination"`},
		{ManifestFile, `"goals": 2`, `"goals": 2, "later": true`, `unknown field "later"`},
		{ManifestFile, `"race": "refuted"`, `"race": "refuted", "resources": "proved"`, `unknown field "resources"`},
		{ManifestFile, `"theories": "b`, `"theories": "c`, "made with other theories"},
		{"kernels/Saxpy.v", "free_of Race", "free_of Panic", "where cuq writes"},
		{"by_hand/Scatter/kernels/Scatter.v", "free_of Race the_kernel the_contract", "True", "where cuq writes"},
	} {
		_, err := read(edited(files, func(file, text string) string {
			if file == c.file {
				return strings.Replace(text, c.old, c.new, 1)
			}
			return text
		}))
		assert.ErrorContains(t, err, c.reason, c.new)
	}
	files["theories/Model/Extra.v"] = &fstest.MapFile{}
	_, err := read(files)
	assert.ErrorContains(t, err, "is not that of cuq 2560476")
}

// releasedModules has every combination of verdicts, and of ways to prove by hand.
func releasedModules() []module {
	all := []module{emit.Compiled{}, emit.Compiled{Weak: true}, emit.Obligations{}, emit.Obligations{Goals: 12, Ensures: true}}
	for choice := range 243 {
		k, hand := Kernel{Verdicts: map[string]string{}}, emit.ByHand{Module: "K", Source: "k"}
		rest := choice
		for _, p := range [][2]string{{"panic", "panic_free"}, {"race", "race_free"}, {"barrier", "barrier_safe"}, {"memory", "memory_safe"}, {"ensures", "ensures_holds"}} {
			switch rest % 3 {
			case 1:
				if k.Verdicts[p[0]] = "proved"; p[0] != "ensures" {
					hand.FromGoals = append(hand.FromGoals, p[1])
				}
			case 2:
				k.Verdicts[p[0]], hand.Whole = "refuted", append(hand.Whole, p[1])
			}
			rest /= 3
		}
		all = append(all, k.Claims(), hand)
		hand.Goals, hand.Cited = 12, []int{0, 2, 3, 4, 5, 6, 7, 8, 9, 11}
		all = append(all, hand)
		for _, k.Movement = range []emit.Movement{{Unread: []int{1}}, {Unwritten: []int{2, 300}}, {Unread: []int{1, 2}, Unwritten: []int{3}}} {
			if len(k.Claims().Proved) == 4 {
				all = append(all, k.Claims())
			}
		}
	}
	return all
}

// The digest is of what cuq 2560476 itself states for these modules.
func TestReleasedStatementsNeverChange(t *testing.T) {
	var words []string
	for _, m := range releasedModules() {
		own, err := firstRelease.state(m)
		require.NoError(t, err)
		words = append(words, strings.Fields(own.header+" DATA "+own.footer)...)
	}
	assert.Equal(t, "0f2dc2a8b4a2645b4d3d9276fdee3dc750cb6dc628629501482b434d29ed039a", fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(words, " ")))))
}
