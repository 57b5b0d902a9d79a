# As github.yml, on three machines. Make `merge` the required check: it fails if a shard is missing.
name: kernels
on: [push, pull_request]

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: ./tools/cuq
        with:
          path: kernels
          shard: ${{ matrix.shard }}/3
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: cuq-report/*.json

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
          merge-multiple: true
      - uses: ./tools/cuq
        with:
          merge: shards
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: cuq-report
          path: cuq-report
