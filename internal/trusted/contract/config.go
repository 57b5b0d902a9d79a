package contract

import (
	"errors"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

// Config is a cuq.toml.
type Config struct {
	// Entries are in the order of the file.
	Entries []Entry
	// Libraries maps a logical name to a folder of compiled Coq files, which people's proofs may load.
	Libraries map[string]string
	CUDA      CUDA
}

// CUDA is the table `[cuda]`.
type CUDA struct {
	// Files are globs of the C++ files to verify, from the folder of the cuq.toml. Flags are for nvcc.
	Files []string    `toml:"files"`
	Flags []string    `toml:"flags"`
	Span  kernel.Span `toml:"-"`
}

// Lists reports whether a file is among the Files of the cuq.toml in a folder.
func (c CUDA) Lists(dir, file string) bool {
	relative, err := filepath.Rel(dir, file)
	return err == nil && slices.ContainsFunc(c.Files, func(pattern string) bool {
		matches, _ := path.Match(path.Clean(pattern), filepath.ToSlash(relative)) // a malformed one matches nothing
		return matches
	})
}

// Entry is one `[kernels.NAME]` table.
type Entry struct {
	// Name starts as Written, and loses the name of the crate that reads it.
	Name, Written string
	Span          kernel.Span
	Contract      *Contract
	// Expect is nil if the entry records no verdict.
	Expect *Expect
	// Params names and types the parameters of a kernel in a PTX file.
	Params []string
}

// configEntry's fields take any value, so that a wrong one is reported in the contract's own terms.
type configEntry struct {
	Requires any      `toml:"requires"`
	Ensures  any      `toml:"ensures"`
	MayAlias any      `toml:"may_alias"`
	Allow    any      `toml:"allow"`
	Protocol any      `toml:"protocol"`
	Foreign  any      `toml:"foreign"`
	Params   []string `toml:"params"`
	Expect   any      `toml:"expect"`
	Reason   any      `toml:"reason"`
}

// ConfigName is the name of the file that [ParseConfig] reads.
const ConfigName = "cuq.toml"

const (
	kernelsKey = "kernels"
	cudaKey    = "cuda"
	paramsKey  = "params"
)

// ParseConfig reads a cuq.toml.
func ParseConfig(file, text string) (*Config, error) {
	text = textfile.Decode(text)
	var document struct {
		Kernels map[string]configEntry `toml:"kernels"`
		CUDA    CUDA                   `toml:"cuda"`
		Proofs  struct {
			Libraries map[string]string `toml:"libraries"`
		} `toml:"proofs"`
	}
	if err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&document); err != nil {
		return nil, tomlError(file, err)
	}
	places, err := locateKeys(file, text)
	if err != nil {
		return nil, err
	}
	config := &Config{CUDA: document.CUDA, Libraries: document.Proofs.Libraries}
	config.CUDA.Span = places.span(place{key: cudaKey}, 0)
	for _, name := range slices.Sorted(maps.Keys(document.Kernels)) {
		c, err := document.Kernels[name].contract(name, places)
		if err != nil {
			return nil, err
		}
		expect, err := document.Kernels[name].expect(name, places)
		if err != nil {
			return nil, err
		}
		config.Entries = append(config.Entries, Entry{Name: name, Written: name, Span: places.span(place{entry: name}, 0), Contract: c, Expect: expect, Params: document.Kernels[name].Params})
	}
	slices.SortStableFunc(config.Entries, func(a, b Entry) int { return a.Span.Line - b.Span.Line })
	return config, nil
}

func tomlError(file string, err error) error {
	var (
		unknown *toml.StrictMissingError
		syntax  *toml.DecodeError
	)
	switch {
	case errors.As(err, &unknown):
		line, _ := unknown.Errors[0].Position()
		return unknownKey(lineSpan(file, line), unknown.Errors[0].Key())
	case errors.As(err, &syntax):
		line, _ := syntax.Position()
		return errorAt(lineSpan(file, line), "%s", strings.TrimPrefix(syntax.Error(), "toml: "))
	default:
		return errorAt(lineSpan(file, 1), "%v", err)
	}
}

func unknownKey(span kernel.Span, key []string) error {
	return errorAt(span, "unknown key `%s`; write [kernels.NAME] with requires, ensures, may_alias, allow, protocol or foreign, or with expect and reason", strings.Join(key, "."))
}

func (e configEntry) contract(name string, places keyPlaces) (*Contract, error) {
	c := &Contract{}
	for _, key := range []struct {
		word  string
		value any
	}{{requiresWord, e.Requires}, {ensuresWord, e.Ensures}, {mayAliasWord, e.MayAlias}, {allowWord, e.Allow}, {protocolWord, e.Protocol}, {foreignWord, e.Foreign}} {
		at := place{name, key.word}
		texts, ok := clauseTexts(key.word, key.value)
		if !ok {
			return nil, errorAt(places.span(at, 0), "`%s` takes a list of strings, each of them one clause", key.word)
		}
		for i, text := range texts {
			if err := c.add(key.word, text, places.span(at, i+1)); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

// clauseTexts lists the clauses under a key. The names of a `may_alias` can also be a list of their own.
func clauseTexts(word string, value any) ([]string, bool) {
	if value == nil {
		return nil, true
	}
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	if word != mayAliasWord {
		return allStrings(items)
	}
	if names, ok := allStrings(items); ok && len(names) > 0 && !strings.Contains(strings.Join(names, ""), ",") {
		return []string{strings.Join(names, ", ")}, true
	}
	for i, item := range items {
		if group, isGroup := item.([]any); isGroup {
			if names, ok := allStrings(group); ok {
				items[i] = strings.Join(names, ", ")
			}
		}
	}
	return allStrings(items)
}

func allStrings(items []any) ([]string, bool) {
	texts := make([]string, len(items))
	for i, item := range items {
		var ok bool
		if texts[i], ok = item.(string); !ok {
			return nil, false
		}
	}
	return texts, true
}

// place is an entry, or one of its keys.
type place struct{ entry, key string }

// keyPlaces holds the line of each place, followed by the lines of its list's items.
type keyPlaces struct {
	file   string
	parser *unstable.Parser
	lines  map[place][]int
}

func (k keyPlaces) span(at place, item int) kernel.Span {
	lines := k.lines[at]
	if len(lines) == 0 {
		return lineSpan(k.file, 1)
	}
	return lineSpan(k.file, lines[min(item, len(lines)-1)])
}

// locateKeys reads a valid document again, because the decoder keeps no positions.
func locateKeys(file, text string) (keyPlaces, error) {
	k := keyPlaces{file: file, parser: &unstable.Parser{}, lines: map[place][]int{}}
	k.parser.Reset([]byte(text))
	var table []string
	for k.parser.NextExpression() {
		var err error
		if expression := k.parser.Expression(); expression.Kind == unstable.KeyValue {
			err = k.keyValue(table, expression)
		} else {
			table, err = k.key(nil, expression)
		}
		if err != nil {
			return k, err
		}
	}
	return k, nil
}

// key records a key and returns its whole path. The decoder matches keys in any case, so that
// `Requires` could overwrite `requires`; such keys are rejected here.
func (k keyPlaces) key(parent []string, of *unstable.Node) ([]string, error) {
	keys := slices.Clone(parent)
	for parts := of.Key(); parts.Next(); {
		part := string(parts.Node().Data)
		keys = append(keys, part)
		line := k.parser.Shape(parts.Node().Raw).Start.Line
		switch {
		case len(keys) == 1 && part == kernelsKey, keys[0] == "proofs" && (len(keys) == 1 || keys[1] == "libraries"):
		case keys[0] == cudaKey && (len(keys) == 1 || keys[1] == "files" || keys[1] == "flags"):
			k.lines[place{key: cudaKey}] = append(k.lines[place{key: cudaKey}], line)
		case len(keys) == 2 && keys[0] == kernelsKey:
			if at := (place{entry: part}); k.lines[at] == nil {
				k.lines[at] = []int{line}
			}
		case len(keys) == 3 && (slices.Contains(ClauseWords, part) || part == expectKey || part == reasonKey || part == paramsKey):
			k.lines[place{keys[1], part}] = []int{line}
		case len(keys) == 4 && keys[2] == expectKey:
		default:
			return nil, unknownKey(lineSpan(k.file, line), keys)
		}
	}
	return keys, nil
}

func (k keyPlaces) keyValue(parent []string, pair *unstable.Node) error {
	keys, err := k.key(parent, pair)
	if err != nil {
		return err
	}
	for items := pair.Value().Children(); items.Next(); {
		switch item := items.Node(); {
		case item.Kind == unstable.KeyValue:
			if err := k.keyValue(keys, item); err != nil {
				return err
			}
		case item.Kind == unstable.String && len(keys) == 3:
			at := place{keys[1], keys[2]}
			k.lines[at] = append(k.lines[at], k.parser.Shape(item.Raw).Start.Line)
		}
	}
	return nil
}

// Match gives each entry's contract to the one of names that the entry's name is, or is a unique
// suffix of, or to all that it matches as a glob. An entry that names none of them, or several, is an error.
func (c *Config) Match(names []string) (map[string]*Contract, error) {
	contracts := map[string]*Contract{}
	for _, entry := range c.Entries {
		switch matches := entry.Matches(names); {
		case len(matches) == 0:
			return nil, errorAt(entry.Span, "no kernel is named `%s`; correct the name or remove the entry", entry.Name)
		case len(matches) == 1 || entry.IsGlob():
			for _, name := range matches {
				contracts[name] = Merge(contracts[name], entry.Contract)
			}
		default:
			return nil, errorAt(entry.Span, "`%s` could be any of %s; write more of its path", entry.Name, strings.Join(matches, ", "))
		}
	}
	return contracts, nil
}

// IsGlob reports whether the entry's name has a wildcard. In `<*const T>` and `<T *>`, a star is part of a type.
func (e Entry) IsGlob() bool {
	return strings.ContainsAny(pointerType.ReplaceAllString(e.Name, ""), "*?")
}

var pointerType = regexp.MustCompile(`\*(const|mut) |\w \*+`)

// globs reports whether the entry is a glob for a path, or for its last segments.
func (e Entry) globs(name string) bool {
	for more := e.IsGlob(); more; _, name, more = strings.Cut(name, "::") {
		if matches, _ := path.Match(e.Name, name); matches { // a malformed one matches nothing
			return true
		}
	}
	return false
}

// Matches lists the names that the entry can mean: its own if that is among them, and otherwise
// every path that ends with it.
func (e Entry) Matches(names []string) []string {
	if slices.Contains(names, e.Name) {
		return []string{e.Name}
	}
	matches := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasSuffix(name, "::"+e.Name) && !e.globs(name) })
	slices.Sort(matches)
	return slices.Compact(matches)
}
