package rustc

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// testedReleases holds the number after "1." of each release of Rust that cuq has been run with.
var testedReleases = []string{"85", "90", "95", "96", "100", "102"}

// The releases that changed how rustc or cargo is called.
const (
	coreIn2024      = 87
	preserveUBFlag  = 88
	lockfileSetting = 95
)

var releaseNumber = regexp.MustCompile(`^rustc 1\.(\d+)\.`)

// minor is the number after "1." in the compiler's version, or zero if that cannot be read.
func (t *Toolchain) minor() int {
	match := releaseNumber.FindStringSubmatch(t.version)
	if match == nil {
		return 0
	}
	number, _ := strconv.Atoi(match[1]) // it has only digits
	return number
}

func (t *Toolchain) predates(release int) bool { return t.minor() != 0 && t.minor() < release }

func (t *Toolchain) warnIfUntested() {
	if !slices.Contains(testedReleases, strconv.Itoa(t.minor())) {
		t.opts.progress("%s has not been tested with cuq; if a build fails, %s", t.Release(), chooseTested())
	}
}

func chooseTested() string {
	return "choose one of rustc 1." + strings.Join(testedReleases, ", 1.") + " with --toolchain"
}

// recipe makes rustc inline all it can and optimise nothing: optimisation
// deletes faulty loads and merges loads across barriers.
func (t *Toolchain) recipe() []string {
	preserve := "-Zmir-preserve-ub"
	if t.predates(preserveUBFlag) {
		preserve = "-Zmir-keep-place-mention"
	}
	return []string{
		"--cap-lints=allow",
		"-Zmir-opt-level=0", preserve, "-Zub-checks=no", "-Zalways-encode-mir",
		"-Zinline-mir=yes", "-Zcross-crate-inline-threshold=always", "-Zinline-mir-preserve-debug=yes",
		"-Zinline-mir-threshold=100000", "-Zinline-mir-hint-threshold=100000", "-Zinline-mir-forwarder-threshold=100000",
		"-Ztrim-diagnostic-paths=no", "-Zmir-include-spans=yes", "-Zspan-free-formats",
	}
}

// libraryFlags build core as it is shipped: optimised, which keeps what is inlined from it short.
func (t *Toolchain) libraryFlags() []string {
	edition := "--edition=2024"
	if t.predates(coreIn2024) {
		edition = "--edition=2021"
	}
	return []string{edition, "--crate-type=rlib", "--target", Target, "-O", "--cap-lints=allow", "-Zalways-encode-mir"}
}

// lockfileFlags have cargo use a lock file in another place than the workspace.
func (t *Toolchain) lockfileFlags(path string) []string {
	if t.predates(lockfileSetting) {
		return []string{"-Zunstable-options", "--lockfile-path", path}
	}
	return []string{"-Zlockfile-path", "--config", "resolver.lockfile-path=" + strconv.Quote(path)}
}
