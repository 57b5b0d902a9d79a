package verify

import (
	"fmt"
	"strings"

	"github.com/cuq-verifier/cuq/theories"
)

// mostChanges is how many changed files a notice names.
const mostChanges = 5

// Theories describes a modified copy of the Coq library, against which a kernel's theorems are stated.
type Theories struct {
	Folder string `json:"folder"`
	Digest string `json:"digest"`
	// Changed lists the files that the copy edits, adds or lacks.
	Changed []string `json:"changed"`
}

// String is what each report says of the copy.
func (t Theories) String() string {
	files := strings.Join(t.Changed[:min(len(t.Changed), mostChanges)], ", ")
	if len(t.Changed) > mostChanges {
		files += fmt.Sprintf(" and %d more", len(t.Changed)-mostChanges)
	}
	return fmt.Sprintf("verdicts are about the modified theories in %s, which differ from cuq's in %s", t.Folder, files)
}

// withTheories reads the copy that the options name, once for the whole run.
func (o Options) withTheories() (_ Options, err error) {
	if o.library = theories.Embedded(); o.Theories != "" {
		if o.library, err = theories.Read(o.Theories); err != nil {
			return o, fmt.Errorf("cannot use --theories %s: %w", o.Theories, err)
		}
	}
	return o, nil
}

// noteTheories tells the result which library its modules are for.
func (r *Result) noteTheories(options Options) {
	r.Library = options.library
	if changed := r.Library.Changes(); len(changed) > 0 {
		for _, k := range r.Kernels {
			k.Theories = &Theories{Folder: options.Theories, Digest: r.Library.Digest(), Changed: changed}
		}
	}
}
