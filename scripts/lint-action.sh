#!/usr/bin/env bash
# Has actionlint check the example workflow against action.yml, laid out as in a user's repository.
# usage, from the root of the checkout: lint-action.sh ACTIONLINT
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch/.git" "$scratch/.github/workflows" "$scratch/tools/cuq"
cp action.yml "$scratch/tools/cuq/"
cp examples/ci/github*.yml "$scratch/.github/workflows/"

# actionlint does not read the steps of a composite action, so it also gets them as a reusable workflow.
{
	printf 'on:\n  workflow_call:\n'
	sed -n '/^inputs:/,/^$/{s/^/    /;s/^\( *\)default:/\1type: string\n&/;p;}' action.yml
	printf 'jobs:\n  action:\n    runs-on: ubuntu-latest\n'
	sed -n '/^  steps:/,$s/^/  /p' action.yml
} >"$scratch/.github/workflows/action.yml"

cd "$scratch"
"$1"
