name: cuq
description: Prove or refute a crate's GPU kernels, and annotate the pull request.

inputs:
  path:
    description: A crate or workspace folder, a Cargo.toml or a .rs file.
    default: .
  arguments:
    description: More arguments for cuq, one on each line.
    default: ""
  shard:
    description: This job's share of the kernels, as I/N.
    default: ""
  merge:
    description: A folder with the JSON reports of all shards, to join instead of verifying.
    default: ""
  reports:
    description: The folder that gets the JSON, SARIF, JUnit and HTML reports.
    default: cuq-report

outputs:
  status:
    description: The exit status of cuq.
    value: ${{ steps.cuq.outputs.status }}

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version: "1.26"
        cache: false

    # Stored verdicts belong to one binary, so the build leaves out the folder and the commit.
    - name: Build cuq
      shell: bash
      run: |
        CGO_ENABLED=0 go build -C "$GITHUB_ACTION_PATH" -trimpath -buildvcs=false -o "$RUNNER_TEMP/cuq-bin/cuq" ./cmd/cuq
        echo "$RUNNER_TEMP/cuq-bin" >>"$GITHUB_PATH"
        echo "CUQ_CACHE=$RUNNER_TEMP/cuq-cache" >>"$GITHUB_ENV"

    - name: Install Coq, z3 and rust-src
      id: tools
      if: inputs.merge == ''
      shell: bash
      run: |
        "$GITHUB_ACTION_PATH/scripts/setup.sh"
        echo "key=$(cuq --version | cksum | cut -d' ' -f1)" >>"$GITHUB_OUTPUT"

    - uses: actions/cache/restore@v4
      id: restore
      if: inputs.merge == ''
      with:
        path: ${{ runner.temp }}/cuq-cache
        key: cuq-${{ runner.os }}-${{ steps.tools.outputs.key }}-${{ inputs.shard }}-${{ github.sha }}
        restore-keys: |
          cuq-${{ runner.os }}-${{ steps.tools.outputs.key }}-${{ inputs.shard }}-
          cuq-${{ runner.os }}-${{ steps.tools.outputs.key }}-

    - name: Run cuq
      id: cuq
      shell: bash
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_MERGE: ${{ inputs.merge }}
        INPUT_REPORTS: ${{ inputs.reports }}
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh"'

    # A refutation fails the step above, and the other kernels' verdicts are still worth keeping.
    - uses: actions/cache/save@v4
      if: ${{ !cancelled() && steps.restore.outcome == 'success' && steps.restore.outputs.cache-hit != 'true' }}
      with:
        path: ${{ runner.temp }}/cuq-cache
        key: ${{ steps.restore.outputs.cache-primary-key }}
