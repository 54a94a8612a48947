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
      - uses: actions/upload-artifact@v4
        if: always()
        with: { name: gpu-test-results, path: build/results }
