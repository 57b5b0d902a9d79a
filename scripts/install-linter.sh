#!/usr/bin/env bash
# Puts one version of a linter at bin/NAME-VERSION. conda-forge's build saves minutes of compiling.
# usage, from the root of the checkout: install-linter.sh NAME VERSION GO_PACKAGE
set -euo pipefail

readonly name=$1 version=$2 package=$3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if ! { command -v micromamba >/dev/null &&
	micromamba create --yes --quiet --prefix "$scratch/env" --override-channels --channel conda-forge --no-deps "$name=$version"; }; then
	GOBIN=$scratch/env/bin go install "$package@v$version"
fi
mkdir -p bin
cp "$scratch/env/bin/$name" "bin/$name-$version"
