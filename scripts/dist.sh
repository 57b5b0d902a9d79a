#!/usr/bin/env bash
# Writes a release archive for each of $PLATFORMS, and their checksums, to a folder.
# usage, from the root of the checkout: dist.sh FOLDER
set -euo pipefail

mkdir -p "$1"
out=$(cd "$1" && pwd)
version=${VERSION:-$(git describe --tags --always --dirty 2>/dev/null || echo devel)}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# A binary holds Go's runtime and the modules that it imports, whose licences have to travel with it.
copy_licences() {
	local module dir
	mkdir -p "$1/go"
	cp "$(go env GOROOT)/LICENSE" "$1/go/"
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/cuq | sort -u |
		while read -r module dir; do
			mkdir -p "$1/$module"
			find "$dir" -maxdepth 1 \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec install -m 644 {} "$1/$module/" \;
		done
}

archives=()
for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
	export GOOS=${platform%/*} GOARCH=${platform#*/} CGO_ENABLED=0
	name=cuq-$version-$GOOS-$GOARCH
	mkdir -p "$scratch/$name/scripts"
	go build -trimpath -buildvcs=false -ldflags "-s -w -X main.release=$version" -o "$scratch/$name/cuq" ./cmd/cuq
	cp -R README.md LICENSE docs examples "$scratch/$name/"
	cp scripts/setup.sh "$scratch/$name/scripts/"
	copy_licences "$scratch/$name/licenses"
	tar -C "$scratch" -czf "$out/$name.tar.gz" "$name"
	archives+=("$name.tar.gz")
	echo "$1/$name.tar.gz"
done

cd "$out"
if command -v sha256sum >/dev/null; then sha256sum "${archives[@]}"; else shasum -a 256 "${archives[@]}"; fi >SHA256SUMS
