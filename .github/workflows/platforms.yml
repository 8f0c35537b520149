# Builds the wheels on real machines, and runs there what `make platforms` can only emulate.
name: platforms

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "17"
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: gradle/actions/setup-gradle@v4
        with:
          gradle-version: "9.3.1"
      - name: Build the wheels
        run: pipx run 'cibuildwheel>=3.2,<4' --output-dir dist
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.os }}
          path: dist/*.whl
      - name: Test one of them
        run: |
          python -m pip install --upgrade pip
          python -m pip install --group test "$(echo dist/*-cp313-cp313-*.whl)[nnef,onnx,tables]"
          python tests/platforms/run.py here

  jar:
    needs: wheels
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: tools/gradle :packcall-wheels:jar
      - uses: actions/upload-artifact@v4
        with:
          name: packcall-wheels
          path: java/wheels/build/libs/*.jar
