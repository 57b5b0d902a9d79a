#!/usr/bin/env bash
# Prints the path of the nvcc that the tests use, after installing it from NVIDIA's Python packages if it is missing.
# The version is pinned, since the tests are about the code that it emits.
set -euo pipefail

readonly version=13.0.88
readonly folder=${XDG_CACHE_HOME:-$HOME/.cache}/cuq-nvcc-$version

if [ ! -d "$folder" ]; then
	echo "setup: will install nvcc $version into $folder, with pip" >&2
	mkdir -p "$(dirname "$folder")"
	scratch=$(mktemp -d "$folder.XXXXXX")
	trap 'rm -rf "$scratch"' EXIT
	python3 -m pip install --quiet --no-deps --target "$scratch/packages" "nvidia-cuda-nvcc==$version" "nvidia-nvvm==$version" \
		"nvidia-cuda-crt==$version" nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85 >&2
	[ -d "$folder" ] || mv "$scratch/packages" "$folder"
fi
echo "$folder/nvidia/cu13/bin/nvcc"
