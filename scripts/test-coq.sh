#!/usr/bin/env bash
# Tests cuq with the Coq of another Debian suite, in a tree of its own: trixie has Coq 8.20, and sid
# has Rocq 9. It needs root and debootstrap, and about 2 GB for each suite.
# usage: test-coq.sh CUQ SUITE TREE
set -euo pipefail

readonly cuq=$1 suite=$2 tree=$3

if [ "$(id -u)" -ne 0 ] || ! command -v debootstrap >/dev/null; then
	echo "test-coq: run this as root, after apt-get install debootstrap" >&2
	exit 1
fi

inside() { chroot "$tree" env -i PATH=/usr/bin:/usr/sbin HOME=/root "$@"; }

if [ ! -x "$tree/usr/bin/coqc" ]; then
	rm -rf "$tree"
	# debootstrap cannot resolve OCaml's virtual packages, so it fails to configure Coq. Unpacked is enough.
	debootstrap --variant=minbase --include=coq,libcoq-stdlib "$suite" "$tree" || inside coqc --version
fi

# The tree has no Rust, so the evidence is found here and checked there.
rm -rf "$tree/work"
mkdir "$tree/work"
cp "$cuq" "$tree/work/cuq"
"$cuq" verify --quiet examples/demo examples/proved examples/matmul.rs testdata/kernels/sync/ticket_lock.rs \
	testdata/kernels/spec/copy_drops_tail.rs --out "$tree/work/bundle" >/dev/null || [ $? -eq 1 ]
inside /work/cuq --version
inside /work/cuq check /work/bundle

if [ -x "$tree/usr/bin/rocq" ]; then
	echo "test-coq: again, through the rocq program alone"
	mkdir "$tree/work/bin"
	ln -s /usr/bin/rocq "$tree/work/bin/rocq"
	inside PATH=/work/bin /work/cuq clean
	inside PATH=/work/bin /work/cuq check /work/bundle
fi
