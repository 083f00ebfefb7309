name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  build:
    strategy:
      matrix:
        include:
          # The oldest runners, so that the binaries ask for an old C library.
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-14, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --release --locked --bin tollscope
      - name: The tag is the version, and the binary runs
        run: |
          test "$(target/release/tollscope --version)" = "tollscope ${GITHUB_REF_NAME#v}"
          target/release/tollscope demo
      - run: action/pack.sh target/release/tollscope "$TARGET" dist
        env:
          TARGET: ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*

  publish:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

  action:
    name: The Action installs this release, and fails a server with no paywall
    needs: publish
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - run: python3 -m http.server 8402 --bind 127.0.0.1 >/dev/null 2>&1 &
      - id: doctor
        uses: ./
        continue-on-error: true
        with:
          url: http://127.0.0.1:8402/README.md
          version: ${{ github.ref_name }}
      - run: test "$RESULT" = failed
        env:
          RESULT: ${{ steps.doctor.outputs.result }}
