name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  quick:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -c constraints.txt torch --index-url https://download.pytorch.org/whl/cpu --no-deps
      - run: pip install -c constraints.txt -e ".[test]"
      - run: pytest -n auto

  # .ci/run tests every other lower bound. This one needs PyTorch's own index for a CPU build.
  oldest-torch:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python .ci/lower_bounds.py > oldest.txt
      - run: pip install -c oldest.txt torch --index-url https://download.pytorch.org/whl/cpu --no-deps
      - run: pip install -c oldest.txt -e ".[test]"
      - run: pytest -n auto
