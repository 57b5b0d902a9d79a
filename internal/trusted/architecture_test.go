package trusted

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = "../.."

// section returns the text of docs/architecture.md from a heading to the next of the second level.
func section(t *testing.T, heading string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(root, "docs", "architecture.md"))
	require.NoError(t, err)
	_, text, found := strings.Cut(string(page), "# "+heading+"\n")
	require.True(t, found, heading)
	text, _, _ = strings.Cut(text, "\n## ")
	return text
}

// namedInRows lists what the first cells of a text's tables name.
func namedInRows(text string) (names []string) {
	for _, cell := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(text, -1) {
		for _, name := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(cell, -1) {
			names = append(names, path.Base(name[1]))
		}
	}
	return names
}

func TestTheArchitectureNamesEveryPackage(t *testing.T) {
	named := namedInRows(section(t, "Packages"))
	for _, pkg := range goList(t, "./...", module+"internal/driver/...", module+"internal/search/...") {
		assert.Contains(t, named, path.Base(pkg), "docs/architecture.md has no row for %s", pkg)
	}
}

func TestTheRustFrontEndLiesInItsLayers(t *testing.T) {
	const rust = module + "internal/trusted/rust/"
	order := namedInRows(section(t, "The Rust front end"))
	for _, line := range goList(t, "-f", `{{.Name}} {{join .Imports " "}}`, rust+"...") {
		words := strings.Fields(line)
		for _, imported := range words[1:] {
			if name, within := strings.CutPrefix(imported, rust); within {
				assert.Less(t, slices.Index(order, name), slices.Index(order, words[0]), "%s imports %s", words[0], name)
			}
		}
	}
}

func TestTheStepsForAContributorNameWhatExists(t *testing.T) {
	steps := regexp.MustCompile("(?:`(\\w+)` in )?`([\\w/]+\\.(?:go|v))`").FindAllStringSubmatch(section(t, "Where to add things"), -1)
	require.NotEmpty(t, steps)
	for _, step := range steps {
		text, err := os.ReadFile(step[2])
		if err != nil {
			text, err = os.ReadFile(filepath.Join(root, step[2]))
		}
		if assert.NoError(t, err) {
			assert.True(t, strings.Contains(string(text), step[1]), "%s has no %s", step[2], step[1])
		}
	}
}
