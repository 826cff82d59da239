name: setup
description: Install patchkit and nox, and log in to the repository's container registry

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      with: {python-version: "3.13"}
    # What patchkit learned from the base's layers, so that it need not download them again.
    - uses: actions/cache@v4
      with:
        path: ~/.cache/neutron-patchkit/notes
        key: patchkit-${{ hashFiles('pyproject.toml') }}-${{ github.run_id }}
        restore-keys: patchkit-${{ hashFiles('pyproject.toml') }}-
    - run: pip install . nox
      shell: bash
    - uses: docker/login-action@v3
      with:
        registry: ghcr.io
        username: ${{ github.actor }}
        password: ${{ github.token }}
