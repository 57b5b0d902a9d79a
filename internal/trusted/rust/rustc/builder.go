package rustc

import (
	"os"
	"regexp"
	"slices"
)

// inexactSetter matches where a CudaBuilder is told whether to give up IEEE's floats.
var inexactSetter = regexp.MustCompile(`\.\s*(ftz|fast_div|fast_sqrt)\s*[(=]\s*(\w*)`)

var lineComment = regexp.MustCompile(`(?m)^\s*//.*`)

// InexactFloatOption returns one of `ftz`, `fast_div` and `fast_sqrt` that a build script of the
// workspace may turn on, or "". The scripts are only read, since they need the CUDA toolkit to run.
func (c *Crate) InexactFloatOption() string {
	if c.Dialect != RustCUDA || c.Project == nil {
		return ""
	}
	for _, p := range c.Project.Workspace.Packages {
		for _, t := range p.Targets {
			if !slices.Contains(t.Kind, "custom-build") {
				continue
			}
			script, _ := os.ReadFile(t.Source) // one that is missing builds nothing
			for _, match := range inexactSetter.FindAllSubmatch(lineComment.ReplaceAll(script, nil), -1) {
				if string(match[2]) != "false" {
					return string(match[1])
				}
			}
		}
	}
	return ""
}
