//go:build browser

package report_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// facts are what testdata/inspect.html finds in a page as the browser has laid it out.
type facts struct {
	Dark, Scrolls, ShowsMarkup                                    bool
	Contrast                                                      float64
	Closed, StillClosed, Rows, DeadLinks, Steps, Spilling, Active int
}

func TestBrowserShowsThePage(t *testing.T) {
	// Without its policy, the page shows that escaping alone keeps markup out.
	page := regexp.MustCompile(`<meta http-equiv.*`).ReplaceAllString(render(t, "html", sample(hostile)), "")
	for _, screen := range []struct {
		scheme string
		width  int
		dark   bool
	}{{"1", 1200, false}, {"0", 400, true}} {
		found := inspect(t, page, screen.scheme, screen.width)
		assert.GreaterOrEqual(t, found.Contrast, 4.5, "WCAG AA, dark: %t", screen.dark)
		assert.Equal(t, facts{Dark: screen.dark, Contrast: found.Contrast, ShowsMarkup: true, Closed: 1, Rows: 4, Steps: 6}, found)
	}
}

func inspect(t *testing.T, page, scheme string, width int) (found facts) {
	dir := t.TempDir()
	var frame strings.Builder
	require.NoError(t, template.Must(template.ParseFiles("testdata/inspect.html")).Execute(&frame, map[string]any{"Page": page, "Width": width}))
	file := filepath.Join(dir, "frame.html")
	require.NoError(t, os.WriteFile(file, []byte(frame.String()), 0o644))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	// Chromium does not start as root with its sandbox, and the page is our own.
	dom, err := exec.CommandContext(ctx, "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--user-data-dir="+filepath.Join(dir, "profile"),
		"--blink-settings=preferredColorScheme="+scheme, "--dump-dom", "file://"+file).Output()
	require.NoError(t, err)
	encoded := regexp.MustCompile(`<pre id="facts">([^<]+)`).FindSubmatch(dom)
	require.NotNil(t, encoded, "the inspection did not run")
	text, err := base64.StdEncoding.DecodeString(string(encoded[1]))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &found))
	return found
}
