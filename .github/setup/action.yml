name: setup
description: Install patchkit and nox, and log in to the repository's container registry

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      with: {python-version: "3.13"}
    - run: pip install . nox
      shell: bash
    - uses: docker/login-action@v3
      with:
        registry: ghcr.io
        username: ${{ github.actor }}
        password: ${{ github.token }}
