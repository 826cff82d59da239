name: image

on:
  push:
    branches: ["**"]
  release:
    types: [published]

permissions:
  contents: read

concurrency: image-${{ github.ref }}

jobs:
  stage:
    runs-on: ubuntu-24.04
    permissions: {contents: read, packages: write}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/setup
      - run: nox -s stage
      - uses: actions/upload-artifact@v4
        with: {name: image, path: image.txt}

  smoke:
    needs: stage
    strategy:
      matrix:
        include:
          - {platform: linux/amd64, runner: ubuntu-24.04}
          - {platform: linux/arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    permissions: {contents: read, packages: read}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/setup
      - uses: actions/download-artifact@v4
        with: {name: image}
      - run: nox -s smoke -- ${{ matrix.platform }}

  publish:
    needs: smoke
    runs-on: ubuntu-24.04
    permissions: {contents: read, packages: write}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/setup
      - uses: actions/download-artifact@v4
        with: {name: image}
      - run: nox -s publish
