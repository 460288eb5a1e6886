# Builds the wheels and the component for a tag, and attaches them to a draft release. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist
          manylinux: "2_28"
          rust-toolchain: "1.95"
      - name: Start the gateway from the wheel, and ask it a question
        run: |
          pip install --no-index dist/*.whl
          mcpo-tools up --detach --port 0
          python -c 'import asyncio, mcpo_tools as m; assert "mcpo_base_url" in asyncio.run(m.handle_list_servers())'
          mcpo-tools down
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: dist/*.whl

  wasm:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Build the component, which has to be the one that the wheels hold
        shell: bash -el {0}
        run: |
          scripts/build-wasm
          git diff --exit-code --stat -- '*.wasm'
      - uses: actions/upload-artifact@v4
        with:
          name: wasm
          path: host/wasm/mcpo-tools.wasm

  draft:
    if: github.ref_type == 'tag'
    needs: [wheel, wasm]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" dist/*
        env:
          GH_TOKEN: ${{ github.token }}
