# For .github/workflows, in a repository that has cuq as a submodule at tools/cuq.
name: kernels
on: [push, pull_request]

permissions:
  contents: read
  security-events: write

jobs:
  cuq:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: ./tools/cuq
        with:
          path: kernels
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: cuq-report
          path: cuq-report
      # Leave this out unless the repository has code scanning.
      - uses: github/codeql-action/upload-sarif@v3
        if: ${{ !cancelled() && hashFiles('cuq-report/cuq.sarif') != '' }}
        with:
          sarif_file: cuq-report/cuq.sarif
