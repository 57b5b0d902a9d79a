#!/usr/bin/env bash
# Installs what cuq needs and this machine lacks, after saying what that is.
# Rust must be there already, and in a checkout Go. With --dry-run it only says. With --browser it also
# installs Chromium, for the test of the HTML report, and with --cuda nvcc, for the tests of CUDA C++.
set -euo pipefail

readonly target=nvptx64-nvidia-cuda

has() { command -v "$1" >/dev/null; }

fail() {
	echo "setup: $*" >&2
	exit 1
}

as_root() {
	if [ "$(id -u)" -eq 0 ]; then
		"$@"
	elif has sudo; then
		sudo "$@"
	else
		fail "run this as root, then try again: $*"
	fi
}

has_core() {
	compgen -G "$sysroot/lib/rustlib/$target/lib/libcore-*" >/dev/null ||
		[ -f "${RUST_SRC_PATH:-$sysroot/lib/rustlib/src/rust/library}/core/src/lib.rs" ]
}

install_packages() {
	has apt-get || fail "there is no apt-get; install these with your package manager: $*"
	as_root apt-get update -qq
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

install_rust_src() {
	if has rustup && timeout 180 rustup component add rust-src && has_core; then
		return
	fi
	has micromamba || fail "rustup cannot add rust-src, and there is no micromamba;" \
		"set RUST_SRC_PATH to the library folder of the source of Rust $rust_version"
	echo "setup: rustup cannot add rust-src, so it comes from conda-forge"
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	micromamba create --yes --quiet --prefix "$scratch/env" --override-channels --channel conda-forge \
		--no-deps "rust-src=$rust_version"
	local copy=(cp -RL "$scratch/env/lib/rustlib/src" "$sysroot/lib/rustlib/")
	if [ -w "$sysroot/lib/rustlib" ]; then "${copy[@]}"; else as_root "${copy[@]}"; fi
	has_core || fail "rust-src is now in $sysroot, but RUST_SRC_PATH points elsewhere; unset it"
}

[ ! -f "$(dirname "$0")/../go.mod" ] || has go || fail "install Go 1.26 or later first: https://go.dev/doc/install"
{ has rustc && has cargo; } || fail "install Rust first: https://rustup.rs"
sysroot=$(rustc --print sysroot)
rust_version=$(rustc -vV | sed -n 's/^release: //p')

packages=()
has coqc || has rocq || [ -n "${CUQ_COQ:-}" ] || packages+=(coq)
has z3 || packages+=(z3)
[ "${1:-}" != --browser ] || has chromium || packages+=(chromium fonts-dejavu-core)
[ "${1:-}" != --cuda ] || has g++ || packages+=(g++)
[ "${1:-}" != --cuda ] || python3 -m pip --version >/dev/null 2>&1 || packages+=(python3-pip)

if [ ${#packages[@]} -gt 0 ]; then
	echo "setup: will install with apt-get: ${packages[*]}"
fi
if ! has_core; then
	echo "setup: will install rust-src $rust_version into $sysroot, with rustup or else from conda-forge"
fi
if [ "${1:-}" = --dry-run ]; then
	exit
fi

[ ${#packages[@]} -eq 0 ] || install_packages "${packages[@]}"
has_core || install_rust_src
[ "${1:-}" != --cuda ] || "$(dirname "$0")/install-nvcc.sh" >/dev/null
