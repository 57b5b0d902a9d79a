#!/usr/bin/env bash
# The step of action.yml that runs cuq. Inputs come as variables, so no shell reads them as code.
set -euo pipefail

arguments=()
while read -r argument; do
	[ -z "$argument" ] || arguments+=("$argument")
done <<<"${INPUT_ARGUMENTS:-}"

if [ -n "${INPUT_MERGE:-}" ]; then
	command=(merge "$INPUT_MERGE"/*.json)
else
	command=(verify "${INPUT_PATH:-.}" ${INPUT_SHARD:+--shard "$INPUT_SHARD"})
fi

report=${INPUT_REPORTS:-cuq-report}/cuq${INPUT_SHARD:+-${INPUT_SHARD%/*}}
status=0
cuq "${command[@]}" --format github ${arguments[@]+"${arguments[@]}"} \
	--report "$report.json" --report "$report.sarif" --report "$report.xml" --report "$report.html" || status=$?
echo "status=$status" >>"$GITHUB_OUTPUT"
exit "$status"
