name: patchkit
description: Install patchkit, and log in to the registry

inputs:
  source: {description: The URL of patchkit, required: true}
  user: {description: The registry's user}
  password: {description: That user's password}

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
    # In this form pip never looks the name up on the package index, where it is not ours.
    - run: pip install "neutron-patchkit @ ${PATCHKIT_SOURCE:?set it to the URL of patchkit}"
      shell: bash
      env:
        PATCHKIT_SOURCE: ${{ inputs.source }}
    - run: |
        if [ -z "$REGISTRY_USER" ] && [ "$REGISTRY" = ghcr.io ]; then
          REGISTRY_USER=$GITHUB_ACTOR REGISTRY_PASSWORD=$JOB_TOKEN
        fi
        if [ -n "$REGISTRY_USER" ]; then
          login=$(printf %s:%s "$REGISTRY_USER" "$REGISTRY_PASSWORD" | base64 -w0)
          printf '{"auths": {"%s": {"auth": "%s"}}}' "$REGISTRY" "$login"
        else
          echo '{"auths": {}}'
        fi > "$REGISTRY_AUTH_FILE"
      shell: bash
      env:
        REGISTRY_USER: ${{ inputs.user }}
        REGISTRY_PASSWORD: ${{ inputs.password }}
        JOB_TOKEN: ${{ github.token }}
