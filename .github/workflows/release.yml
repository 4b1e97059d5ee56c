# A tag such as v0.1.0 builds, tests and publishes the wheels and the source distribution.
# Started by hand, it builds and tests them only.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  wheel:
    # One abi3 wheel a platform serves every CPython from 3.14 on.
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          manylinux: "2_28"
      - name: Install the wheel and run it outside the checkout
        run: |
          python -m pip install dist/*.whl
          cd "$RUNNER_TEMP"
          corrmine demo
      - name: Test the installed wheel
        run: |
          python -m pip install --upgrade pip
          python -m pip install --group test
          python -m pytest --quiet --numprocesses 2
      - name: Test it with the lowest versions that it allows
        if: matrix.os == 'ubuntu-24.04'
        run: |
          sed -n '/^dependencies/,/^test = /s/.*"\([a-z0-9-]*\)[][a-z]*>=\([0-9.]*\)".*/\1==\2/p' pyproject.toml > lowest.txt
          python -m pip install -r lowest.txt
          python -m pytest --quiet --numprocesses 2
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.os }}
          path: dist

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - name: Build from the source distribution and run it outside the checkout
        run: |
          python -m pip install dist/*.tar.gz
          cd "$RUNNER_TEMP"
          corrmine demo
      - name: Check the notices of the compiled crates
        run: python .ci/crate_licenses.py | diff - licenses/crates.txt
      - name: Check that the tag is the package's version
        if: github.event_name == 'push'
        run: test "$(corrmine --version)" = "corrmine ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: dist-source
          path: dist

  publish:
    if: github.event_name == 'push'
    needs: [wheel, sdist]
    runs-on: ubuntu-24.04
    # PyPI must list this workflow and environment as a trusted publisher.
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
