# Set the repository variable GPU_HARNESS to what pip should install: the URL of a wheel, or a git+https URL.
name: GPU tests
on: [push, pull_request]
permissions:
  contents: read

jobs:
  test:
    # This machine has no GPU, so kernels run on the simulated one. On your own runner, add --device gpu --live.
    runs-on: ubuntu-24.04
    env:
      GPU_HARNESS: ${{ vars.GPU_HARNESS }}
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install -y --no-install-recommends cmake gdb hipcc libamdhip64-dev
      - run: |
          @COMMANDS@
      # The history says what is flaky, and what has changed since when. The cache keeps it between runs.
      - uses: actions/cache/restore@v4
        if: always()
        with: { path: history.db, key: "history-${{ github.run_id }}", restore-keys: history- }
      - if: always() && hashFiles('build/results/results.json') != ''
        run: .venv/bin/gpu-harness history --db history.db build/results --page build/results/history.html
      - uses: actions/cache/save@v4
        if: always() && github.ref_name == github.event.repository.default_branch
        with:
          path: history.db
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: always()
        with: { name: gpu-test-results, path: build/results }
