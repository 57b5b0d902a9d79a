package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

// Schema is the version of the JSON format. Fields may be added without changing it.
const Schema = 1

type document struct {
	Schema int `json:"schema"`
	*verify.Result
}

// JSON writes the report for scripts, as docs/report.schema.json describes it.
func JSON(w io.Writer, result *verify.Result, _ Options) error {
	return writeJSON(w, document{Schema, result})
}

// writeJSON also escapes the control characters that JSON lets stand, since it may go to a terminal.
func writeJSON(w io.Writer, value any) error {
	var plain, escaped strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range plain.String() {
		if steers(r) && r != '\n' {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	_, err := io.WriteString(w, escaped.String())
	return err
}

// ReadJSON reads what [JSON] wrote.
func ReadJSON(text []byte) (*verify.Result, error) {
	d := document{Result: &verify.Result{}}
	switch err := json.Unmarshal([]byte(textfile.Decode(text)), &d); {
	case err != nil:
		return nil, err
	case d.Kernels == nil:
		return nil, errors.New("it has no `kernels`")
	case d.Schema != Schema:
		return nil, fmt.Errorf("it has schema %d, and this cuq reads schema %d", d.Schema, Schema)
	}
	for i, k := range d.Kernels {
		if k == nil || !isCoherent(k) {
			return nil, fmt.Errorf("the verdicts of kernel %d lack their grounds", i+1)
		}
	}
	return d.Result, nil
}

func hasItsLanes(w *verify.Witness) bool {
	isStray := func(lane int) bool { return lane < 0 || lane >= len(w.Lanes) }
	return !slices.ContainsFunc(w.Events, func(e verify.Event) bool { return isStray(e.Lane) || e.WaitsFor != nil && isStray(*e.WaitsFor) })
}

// isCoherent reports whether each of a kernel's verdicts has its grounds.
func isCoherent(k *verify.Kernel) bool {
	worst := judge.Proved
	for _, p := range k.Properties {
		worst = max(worst, p.Verdict)
		if p.Verdict == judge.Proved && p.Theorem == "" || p.Verdict != judge.Proved && len(p.Findings) == 0 {
			return false
		}
		if w := p.Witness; w != nil && !hasItsLanes(w) {
			return false
		}
	}
	return len(k.Properties) > 0 && worst == k.Verdict
}
