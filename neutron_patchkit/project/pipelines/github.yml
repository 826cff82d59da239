# Builds, tests and publishes every image in pyproject.toml. Set these secrets:
#   PATCHKIT_SOURCE                   patchkit's URL: git+https://HOST/neutron-patchkit@COMMIT, or a wheel's
#   REGISTRY_USER, REGISTRY_PASSWORD  a login, unless the registry is ghcr.io
name: patchkit

on:
  push:
    branches: ["**"]
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency: patchkit-${{ github.event_name }}-${{ github.ref }}

defaults:
  run:
    shell: bash

env:
  REGISTRY: "@REGISTRY@"
  REGISTRY_AUTH_FILE: /tmp/auth.json

jobs:
  stage:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-24.04
    permissions: {contents: read, packages: write}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/patchkit
        with:
          source: ${{ secrets.PATCHKIT_SOURCE }}
          user: ${{ secrets.REGISTRY_USER }}
          password: ${{ secrets.REGISTRY_PASSWORD }}
      - run: patchkit build --push "sha-${GITHUB_SHA::8}" --no-tag > images.txt
      - uses: actions/upload-artifact@v4
        with: {name: images, path: images.txt}

  smoke:
    needs: stage
    strategy:
      matrix:
        platform: @PLATFORMS@
    runs-on: ${{ matrix.platform == 'linux/arm64' && 'ubuntu-24.04-arm' || 'ubuntu-24.04' }}
    permissions: {contents: read, packages: read}
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/patchkit
        with:
          source: ${{ secrets.PATCHKIT_SOURCE }}
          user: ${{ secrets.REGISTRY_USER }}
          password: ${{ secrets.REGISTRY_PASSWORD }}
      - uses: actions/download-artifact@v4
        with: {name: images}
      - run: xargs -r -n1 patchkit smoke --platform "$PLATFORM" < images.txt

  # The tag goes on the digests that were tested, or on nothing.
  publish:
    needs: smoke
    runs-on: ubuntu-24.04
    permissions: {contents: read, packages: write}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/patchkit
        with:
          source: ${{ secrets.PATCHKIT_SOURCE }}
          user: ${{ secrets.REGISTRY_USER }}
          password: ${{ secrets.REGISTRY_PASSWORD }}
      - uses: actions/download-artifact@v4
        with: {name: images}
      - run: sed 's/^/--expect=/' images.txt | xargs -r patchkit build --push "sha-${GITHUB_SHA::8}"
      - run: echo "Deploy it with patchkit override --tag sha-${GITHUB_SHA::8} --inventory DIR" >> "$GITHUB_STEP_SUMMARY"

  # What the next Atmosphere release does to the patches.
  report:
    if: github.event_name != 'push'
    runs-on: ubuntu-24.04
    permissions: {contents: read, packages: read}
    env:
      ATMOSPHERE_URL: https://github.com/vexxhost/atmosphere
      ATMOSPHERE_BRANCH: "@BRANCH@"
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/patchkit
        with:
          source: ${{ secrets.PATCHKIT_SOURCE }}
          user: ${{ secrets.REGISTRY_USER }}
          password: ${{ secrets.REGISTRY_PASSWORD }}
      - run: git clone --quiet --depth 1 --branch "$ATMOSPHERE_BRANCH" -- "$ATMOSPHERE_URL" .atmosphere
      - run: patchkit bump-check atmosphere:.atmosphere --format markdown >> "$GITHUB_STEP_SUMMARY"
