package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/report"
	"github.com/cuq-verifier/cuq/internal/trusted/bundle"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

func checkCommand() *cobra.Command {
	options := bundle.Options{Progress: progress}
	var libraries []string
	command := &cobra.Command{
		Use:   "check DIR",
		Short: "Check a bundle again, without rustc or a solver",
		Long: `Check a bundle that cuq verify --out wrote. cuq states each theorem itself, against
its own theories, and has coqc and then coqchk check it. No axiom is allowed, and
no stored verdict or library from another machine is used. A bundle of an earlier
release is checked against that release's theories, and the output says so.

If the bundle has a by_hand folder, coqc runs the Coq files in it, which can do
whatever a build script can.

Exit status: 0 the bundle is valid, whatever its verdicts; 1 it is rejected;
2 the check could not be made.`,
		Example: `  cuq verify --out bundle; cuq check bundle
  cuq check bundle --deep`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			dir := arguments[0]
			if _, err := os.ReadDir(dir); err != nil {
				return fmt.Errorf("%w; give the folder that `cuq verify --out` wrote", err)
			}
			for _, text := range libraries {
				library, err := parseLibrary(text)
				if err != nil {
					return err
				}
				options.Libraries = append(options.Libraries, library)
			}
			checked, err := bundle.Check(command.Context(), dir, options)
			if _, rejected := errors.AsType[*bundle.Rejected](err); rejected {
				tell("rejected", fmt.Sprintf("%s: %s", dir, err))
				return statusRefuted
			}
			if err != nil {
				return err
			}
			for _, k := range checked.Kernels {
				fmt.Printf("%s: %s\n", report.OneLine(k.Name), verdicts(k))
			}
			if checked.Release != "" {
				fmt.Printf("these verdicts have the definitions of release %s, whose theories the bundle carries; verify again for today's\n", checked.Release)
			}
			fmt.Printf("%s is valid: coqc and coqchk accept its theorems, and they rest on no axiom\n", dir)
			return nil
		},
	}
	command.Flags().BoolVar(&options.Deep, "deep", false, "have coqchk also check cuq's theories and Coq's standard library")
	command.Flags().StringArrayVar(&libraries, "library", nil, "let proofs by hand load the compiled Coq library `NAME=DIR` (repeatable)")
	return command
}

func parseLibrary(text string) (coq.Binding, error) {
	name, dir, _ := strings.Cut(text, "=")
	if _, err := os.ReadDir(dir); err != nil || !judge.IsLibraryName(name) {
		return coq.Binding{}, fmt.Errorf("--library %q is not NAME=DIR, with a folder and a name that neither cuq nor Coq uses", text)
	}
	dir, err := filepath.Abs(dir)
	return coq.Binding{Dir: dir, Name: name}, err
}

func verdicts(k bundle.Kernel) string {
	var parts []string
	add := func(property, theorem, otherwise string) {
		switch verdict, searched := k.Verdicts[property]; {
		case property == kernel.Memory.String() && verdict != "refuted" && k.CallsVerdict() != "proved":
			parts = append(parts, property+" "+cmp.Or(k.CallsVerdict(), otherwise))
		case searched:
			parts = append(parts, property+" "+verdict)
		case k.ByHand != nil && k.ByHand.Proves(theorem):
			parts = append(parts, property+" proved by hand")
		case otherwise != "":
			parts = append(parts, property+" "+otherwise)
		}
	}
	for _, p := range kernel.Properties {
		add(p.String(), emit.ProofName(p), "has no theorem")
	}
	add("ensures", emit.EnsuresProof, "")
	add("termination", string(emit.TerminationProof), "")
	add("resources", string(emit.ResourcesProof), "")
	if k.PTX != nil {
		parts = append(parts, map[bool]string{false: "ptx pairings strong enough", true: "ptx pairings too weak"}[k.PTX.Weak])
	}
	if slices.ContainsFunc(k.Emitted, func(code bundle.Kernel) bool { return len(code.Claims().Refuted) > 0 }) {
		parts = append(parts, "ptx refuted")
	}
	for _, s := range k.Sites {
		parts = append(parts, fmt.Sprintf("launch at %s:%d %s", report.OneLine(s.File), s.Line, map[bool]string{false: "proved", true: "refuted"}[s.Refuted]))
	}
	return strings.Join(parts, ", ")
}
