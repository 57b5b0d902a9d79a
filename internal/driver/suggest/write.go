package suggest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

// Write adds the confirmed suggestions to the cuq.toml of each package, and lists the files that it changed.
func Write(outcomes []Outcome) (written []string, err error) {
	var files []string
	additions := map[string][]Outcome{}
	for _, o := range outcomes {
		if !o.isConfirmed() || o.isEmpty() {
			continue
		}
		if o.Table == "" {
			err = errors.Join(err, fmt.Errorf("%s: %s", o.Report.Name, nameless))
			continue
		}
		if additions[o.File] = append(additions[o.File], o); !slices.Contains(files, o.File) {
			files = append(files, o.File)
		}
	}
	for _, file := range files {
		if failure := mergeInto(file, additions[file]); failure != nil {
			err = errors.Join(err, fmt.Errorf("cannot add to %s, which stays as it was: %w", file, failure))
		} else {
			written = append(written, file)
		}
	}
	return written, err
}

func mergeInto(file string, outcomes []Outcome) error {
	saved, err := os.ReadFile(file)
	if err == nil {
		file, err = filepath.EvalSymlinks(file) // a link stays one
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err != nil {
		return err
	}
	text := textfile.Normalise(saved)
	for _, o := range outcomes {
		if text, err = o.mergedInto(text); err != nil {
			return err
		}
	}
	if strings.Contains(textfile.Decode(saved), "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return renameio.WriteFile(file, []byte(text), 0o644, renameio.WithTempDir(filepath.Dir(file)))
}

// mergedInto only inserts text, so that comments and layout stay.
func (o Outcome) mergedInto(text string) (string, error) {
	text = appended(text, o.Table, "requires", o.Requires, o.cautions())
	if allowed := o.allowed(); len(allowed) > 0 {
		text = appended(text, o.Table, "allow", allowed, o.cautions())
	}
	if _, err := contract.ParseConfig(contract.ConfigName, text); err != nil {
		return "", fmt.Errorf("write the entry of `%s` as a table, under %s: %w", o.Table, header(o.Table), err)
	}
	return text, nil
}

// appended adds items to a list of a kernel's table, and makes either if it is missing.
func appended(text, table, key string, items, remarks []string) string {
	if len(items) == 0 {
		return text
	}
	remarks = slices.DeleteFunc(remarks, func(remark string) bool { return hasRemark(text, table, remark) })
	pair, afterHeader := locate(text, table, key)
	switch {
	case pair != nil:
		return pair.extended(text, items, remarks)
	case afterHeader > 0:
		rest, _ := strings.CutPrefix(text[afterHeader:], "\n")
		return text[:afterHeader] + "\n" + comments(remarks) + list(key, items) + rest
	case text != "":
		text = strings.TrimSuffix(text, "\n") + "\n\n"
	}
	return text + header(table) + "\n" + comments(remarks) + list(key, items)
}

func hasRemark(text, table, remark string) bool {
	_, afterHeader := locate(text, table, "")
	body, _, _ := strings.Cut(text[afterHeader:], "\n[")
	return afterHeader > 0 && strings.Contains(body, remark)
}

// listPair gives the offsets of a key's value, and of the end of its last item.
type listPair struct {
	start, lastItem, end int
	isArray              bool
}

// locate finds a key of a kernel's table, and the end of the line with the table's header.
func locate(text, table, key string) (pair *listPair, afterHeader int) {
	var parser unstable.Parser
	parser.Reset([]byte(text))
	var section []string
	var visit func(parent []string, node *unstable.Node)
	visit = func(parent []string, node *unstable.Node) {
		path, _ := keyOf(parent, node)
		value := node.Value()
		if slices.Equal(path, []string{"kernels", table, key}) {
			pair = &listPair{start: int(value.Raw.Offset), end: endOf(node), isArray: value.Kind == unstable.Array}
		}
		for children := value.Children(); children.Next(); {
			if child := children.Node(); child.Kind == unstable.KeyValue {
				visit(path, child)
			} else if slices.Equal(path, []string{"kernels", table, key}) {
				pair.lastItem = endOf(child)
			}
		}
	}
	for parser.NextExpression() {
		var end int
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			visit(section, node)
		} else if section, end = keyOf(nil, node); slices.Equal(section, []string{"kernels", table}) {
			afterHeader = end + strings.Index(text[end:]+"\n", "\n")
		}
	}
	return pair, afterHeader
}

func keyOf(parent []string, node *unstable.Node) (path []string, end int) {
	path = slices.Clone(parent)
	for parts := node.Key(); parts.Next(); {
		path, end = append(path, string(parts.Node().Data)), endOf(parts.Node())
	}
	return path, end
}

func endOf(node *unstable.Node) int { return int(node.Raw.Offset + node.Raw.Length) }

var commaFollows = regexp.MustCompile(`^(\s|#.*\n)*,`)

func (p listPair) extended(text string, items, remarks []string) string {
	before, after := text[:p.end-1], text[p.end-1:]
	switch {
	case !p.isArray:
		before, after = text[:p.start]+"["+text[p.start:p.end]+",", "]"+text[p.end:]
	case p.lastItem > 0 && !commaFollows.MatchString(text[p.lastItem:]):
		before = before[:p.lastItem] + "," + before[p.lastItem:]
	}
	added := strings.TrimSuffix(strings.TrimPrefix(encode("items", items, true), "items = [\n"), "]\n")
	for _, remark := range slices.Backward(remarks) {
		added = "    " + comments([]string{remark}) + added
	}
	return strings.TrimRight(before, " \t\n") + "\n" + added + after
}
