# Copy this to .github/workflows/ in a checkout of gpu-harness, or adapt it: with the package installed,
# `gpu-harness` takes the place of `ci/bootstrap invoke`.
name: GPU tests
on: [push, pull_request]
permissions:
  contents: read

jobs:
  # All shards must get the same history, even if another run saves a newer one meanwhile.
  history:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/cache/restore@v4
        with: { path: history.db, key: "history-${{ github.run_id }}", restore-keys: history- }
      - run: touch history.db
      - uses: actions/upload-artifact@v4
        with: { name: history, path: history.db }

  hsa-trace:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: ci/bootstrap nox -s hsa_trace -- --live
      - uses: actions/upload-artifact@v4
        if: always()
        with: { name: results-hsa-trace, path: build/results }

  # These replay recordings. On a runner with a Vortex tree, set VORTEX_BUILD and put --live for --exclude-tag.
  vortex:
    needs: history
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { name: history }
      - run: ci/bootstrap invoke regress --suite vortex --exclude-tag stock --shard ${{ matrix.shard }}/2 --history history.db
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: results-vortex-${{ matrix.shard }}
          path: build/results

  # --live turns a missing GPU or tool into a failure. Code from a fork never reaches your own machine.
  gpu:
    if: github.event_name == 'push'
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/checkout@v4
      - run: ci/bootstrap invoke regress --suite hsa_trace --suite hip_trace --live --label gpu
      - uses: actions/upload-artifact@v4
        if: always()
        with: { name: results-gpu, path: build/results }

  report:
    if: always()
    needs: [hsa-trace, vortex, gpu]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { pattern: results-*, path: build/runs }
      - uses: actions/cache/restore@v4
        with: { path: history.db, key: "history-${{ github.run_id }}", restore-keys: history- }
      # Each run is named, so that one which left nothing is missed.
      - run: |
          runs=(build/runs/results-{hsa-trace,vortex-1,vortex-2})
          [[ $GITHUB_EVENT_NAME != push ]] || runs+=(build/runs/results-gpu)
          ci/bootstrap invoke report "${runs[@]}" --history history.db
      - if: always()
        run: ci/bootstrap invoke history --db history.db --page build/report/history.html
      - uses: actions/cache/save@v4
        if: always() && github.ref_name == github.event.repository.default_branch
        with:
          path: history.db
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: always()
        with: { name: report, path: build }
