package bundle

import (
	"path"

	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

// Site is the theorem about one place at which the host launches a kernel.
type Site struct {
	// Module is that of the kernel, with a suffix.
	Module string `json:"module"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	emit.Site
	Text string `json:"-"`
}

func (s *Site) file() string { return path.Join(judge.Kernels.Dir, s.Module+".v") }
