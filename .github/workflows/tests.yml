name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  everything:
    name: Linux, with linters and real parts
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: mamba-org/setup-micromamba@v3
      - run: .ci/run

  systems:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
        python: ["3.11", "3.12", "3.13"]
        include:
          - os: ubuntu-24.04
            marks: not real_parts
          - os: macos-15
            marks: not real_parts and not linux
          - os: windows-2025
            marks: not real_parts and not linux and not posix
    env:
      UV_PYTHON: ${{ matrix.python }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
      - uses: astral-sh/setup-uv@v10.0.1
      - run: uv run pytest -n auto -m "${{ matrix.marks }}"
        env:
          PYTHONUTF8: "1"
