package bundle

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"text/template"

	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
	"github.com/cuq-verifier/cuq/theories"
)

// release names a version of cuq whose bundles users have stored. Its statements are a template of
// that name, and nothing here follows today's library.
type release string

// releases maps the digest of each release's theories to it.
var releases = map[string]release{"b9a7518835fac577c4fa": "2560476"}

//go:embed releases/*.tmpl
var releasedStatements embed.FS

// releasedManifest has all that a release could claim.
type releasedManifest struct {
	Format, Kind, Theories, Files any
	Kernels                       []struct {
		Name, Module any
		Verdicts     struct{ Race, Barrier, Memory, Panic, Ensures any }
		NeverRead    any `json:"never_read"`
		NeverWritten any `json:"never_written"`
		PTX          struct{ Module, Weak any }
		ByHand       struct {
			Module, Source, Goals, Postconditions, Cited, Whole, Libraries, Files any
			FromGoals                                                             any `json:"from_goals"`
		} `json:"by_hand"`
	}
}

// admit returns the theories that the bundle carries, if they are the release's, and if the
// manifest claims nothing that the release had no theorem for.
func (r release) admit(dir fs.FS) (theories.Copy, error) {
	text, err := textfile.Read(dir, ManifestFile)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&releasedManifest{}); err != nil {
		return nil, fmt.Errorf("%s is not as cuq %s wrote it: %w", ManifestFile, r, err)
	}
	carried := theories.Copy{}
	err = fs.WalkDir(dir, theoriesDir, func(file string, _ fs.DirEntry, err error) error {
		if err == nil && path.Ext(file) == ".v" {
			carried[strings.TrimPrefix(file, theoriesDir+"/")], err = textfile.Read(dir, file)
		}
		return err
	})
	if err == nil && releases[carried.Digest()] != r {
		err = fmt.Errorf("%s/ is not that of cuq %s, which the bundle claims: a file is changed, added or missing", theoriesDir, r)
	}
	return carried, err
}

// releasedProperty is a kind of fault. It prints as its constructor.
type releasedProperty struct{ constructor, Name, Theorem string }

func (p releasedProperty) String() string { return p.constructor }

func releasedProperties(wanted func(releasedProperty) bool) []releasedProperty {
	return slices.DeleteFunc([]releasedProperty{
		{"Race", "race", "race_free"}, {"Barrier", "barrier", "barrier_safe"}, {"Memory", "memory", "memory_safe"}, {"Panic", "panic", "panic_free"},
	}, func(p releasedProperty) bool { return !wanted(p) })
}

// state is the release's counterpart of [stateToday].
func (r release) state(m module) (statement, error) {
	switch m := m.(type) {
	case emit.Claims:
		if m.Resources != "" {
			return statement{}, fmt.Errorf("cuq %s had no theorem about resources", r)
		}
		verdicts := Verdicts(m)
		with := func(verdict string) []releasedProperty {
			return releasedProperties(func(p releasedProperty) bool { return verdicts[p.Name] == verdict })
		}
		return r.fill("kernel", struct {
			emit.Movement
			Proved, Refuted []releasedProperty
			Ensures         string
		}{m.Movement, with("proved"), with("refuted"), verdicts["ensures"]})
	case emit.Compiled:
		return r.fill("pairings", m)
	case emit.Obligations:
		return r.fill("obligations", m)
	case emit.ByHand:
		if m.Proves(string(emit.TerminationProof)) {
			return statement{}, fmt.Errorf("cuq %s had no theorem about termination", r)
		}
		unproved := releasedProperties(func(p releasedProperty) bool { return !slices.Contains(slices.Concat(m.FromGoals, m.Whole), p.Theorem) })
		return r.fill("by hand", struct {
			emit.ByHand
			Outlined  []releasedProperty
			ProvesAll bool
		}{m, releasedProperties(func(p releasedProperty) bool { return slices.Contains(m.FromGoals, p.Theorem) }), len(unproved) == 0})
	default:
		return statement{}, fmt.Errorf("cuq %s had no such theorem", r)
	}
}

func (r release) fill(kind string, claims any) (statement, error) {
	all, err := template.New("").Funcs(template.FuncMap{
		"contains": slices.Contains[[]int],
		"goal":     func(position int) string { return fmt.Sprint("goal_", position+1) },
		"list":     func(all []releasedProperty) string { return list("%s", all) },
		"numbers":  func(all []int) string { return list("%d%%Z", all) },
	}).ParseFS(releasedStatements, path.Join("releases", string(r)+".tmpl"))
	if err != nil {
		return statement{}, err
	}
	var header, footer strings.Builder
	if err = all.ExecuteTemplate(&header, kind+" header", claims); err == nil {
		err = all.ExecuteTemplate(&footer, kind+" footer", claims)
	}
	return statement{header.String(), footer.String()}, err
}

func list[Item any](format string, items []Item) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprintf(format, item)
	}
	return "[" + strings.Join(texts, "; ") + "]"
}
