package rustc

import (
	"cmp"
	"strings"
)

// computeCapabilities are those for which Rust-CUDA's backend sets a `compute_*` feature, up to the chosen one.
var computeCapabilities = []string{"50", "52", "53", "60", "61", "62", "70", "72", "75", "80", "86", "87", "89", "90", "100", "120"}

func (c compiled) Arch() string {
	if c.crate.Dialect == CUDAOxide { // rustc compiles it for the host
		return cmp.Or(c.crate.toolchain.opts.Arch, defaultArch)
	}
	return archIn(c.crate.invocation.Args)
}

// archIn returns the processor that rustc's arguments choose. The last choice wins.
func archIn(args []string) string {
	arch := defaultArch
	for _, option := range codegenOptions(args) {
		if name, value, _ := strings.Cut(option, "="); name == "target-cpu" || name == "target_cpu" {
			arch = value
		}
	}
	return arch
}

// codegenOptions returns the values of -C, in each of its spellings.
func codegenOptions(args []string) []string {
	var options []string
	for i, arg := range args {
		switch {
		case i > 0 && (args[i-1] == "-C" || args[i-1] == "--codegen"):
			options = append(options, arg)
		case strings.HasPrefix(arg, "--codegen="), strings.HasPrefix(arg, "-C") && arg != "-C":
			options = append(options, strings.TrimPrefix(strings.TrimPrefix(arg, "--codegen="), "-C"))
		}
	}
	return options
}

// archVariable is how cuda_builder tells the architecture to the versions of cuda_std before 2025-11-25.
const archVariable = "CUDA_ARCH"

// archNumber is 700 for sm_70.
func archNumber(arch string) string { return strings.TrimPrefix(arch, "sm_") + "0" }

// computeFeatures sets what Rust-CUDA's backend does. Without them, cuda_std's atomics would take
// their form for old GPUs.
func computeFeatures(arch string) []string {
	flags := []string{"-Aexplicit_builtin_cfgs_in_flags"}
	chosen := strings.Trim(arch, "sm_af")
	for _, capability := range computeCapabilities {
		if cmp.Or(cmp.Compare(len(capability), len(chosen)), cmp.Compare(capability, chosen)) <= 0 {
			flags = append(flags, `--cfg=target_feature="compute_`+capability+`"`)
		}
	}
	return flags
}
