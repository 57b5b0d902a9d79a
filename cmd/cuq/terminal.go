package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/report"
)

const (
	eraseLine = "\r\x1b[K"
	redraw    = 200 * time.Millisecond
	barWidth  = 20
)

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func isColoured(choice string) bool {
	return choice == "always" || choice == "auto" && os.Getenv("NO_COLOR") == "" && isTerminal(os.Stdout)
}

// tell writes to standard error. The text may quote the user's crate.
func tell(kind, text string) { fmt.Fprint(os.Stderr, notice(kind, text)) }

func notice(kind, text string) string {
	return kind + ": " + report.Printable(text) + "\n"
}

// progress tells the user of a step.
func progress(text string) { tell("cuq", text) }

// meter shows a run's progress: a line for each step and kernel, and on a terminal a bar below them.
type meter struct {
	mu  sync.Mutex
	out io.Writer
	// width is the terminal's, or zero for no bar.
	width           int
	start           time.Time
	running         []string
	finished, total int
}

// startMeter returns a meter on standard error, and the function that takes its bar away.
func startMeter(quiet bool) (m *meter, stop func()) {
	m = &meter{out: os.Stderr, start: time.Now()}
	if quiet {
		m.out = io.Discard
	} else if isTerminal(os.Stderr) {
		m.width, _, _ = term.GetSize(int(os.Stderr.Fd())) // no size, no bar
	}
	ticker, done := time.NewTicker(redraw), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				m.update(func() string { return "" })
			case <-done:
				return
			}
		}
	}()
	return m, func() {
		ticker.Stop()
		close(done)
		m.update(func() string { m.width = 0; return "" })
	}
}

// update changes the meter, and prints what change returns above the bar.
func (m *meter) update(change func() string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	text := ""
	if m.width > 0 {
		text = eraseLine
	}
	if text += change(); m.width > 0 {
		bar := []rune(m.bar())
		text += string(bar[:min(len(bar), m.width-1)])
	}
	if text != "" {
		fmt.Fprint(m.out, text)
	}
}

func (m *meter) bar() string {
	elapsed := time.Since(m.start).Truncate(time.Second)
	if m.total == 0 {
		return fmt.Sprint("building ", elapsed)
	}
	filled := strings.Repeat("=", barWidth*m.finished/m.total)
	return fmt.Sprintf("[%-*s] %d/%d %s %s", barWidth, filled, m.finished, m.total, elapsed, strings.Join(m.running, ", "))
}

func (m *meter) step(text string) { m.update(func() string { return notice("cuq", text) }) }

func (m *meter) watch(news verify.Update) {
	m.update(func() string {
		name := report.OneLine(news.Name)
		if m.total = news.Total; news.Finished == nil {
			m.running = append(m.running, name)
			return ""
		}
		if i := slices.Index(m.running, name); i >= 0 {
			m.running = slices.Delete(m.running, i, i+1)
		}
		m.finished++
		cost := fmt.Sprintf("%.1fs", news.Elapsed.Seconds())
		if news.Cached {
			cost = "cached"
		}
		return notice("cuq", fmt.Sprintf("[%d/%d] %s: %s (%s)", m.finished, m.total, name, news.Finished.Outcome(), cost))
	})
}
