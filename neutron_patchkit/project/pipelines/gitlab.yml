# Builds, tests and publishes every image in pyproject.toml. Set these CI/CD variables:
#   PATCHKIT_SOURCE                   patchkit's URL: git+https://HOST/neutron-patchkit@COMMIT, or a wheel's
#   REGISTRY_USER, REGISTRY_PASSWORD  a login, unless the registry is this GitLab's own

.patchkit:
  image: python:3.13
  variables:
    REGISTRY: "@REGISTRY@"
    REGISTRY_AUTH_FILE: /tmp/auth.json
    TAG: sha-$CI_COMMIT_SHORT_SHA
    XDG_CACHE_HOME: $CI_PROJECT_DIR/.cache
  # What patchkit learned from the base's layers, so that it need not download them again.
  cache:
    key: {prefix: patchkit, files: [pyproject.toml]}
    paths: [.cache/neutron-patchkit/notes]
  rules:
    - if: $CI_COMMIT_BRANCH && $CI_PIPELINE_SOURCE != "schedule"
  before_script:
    # In this form pip never looks the name up on the package index, where it is not ours.
    - pip install "neutron-patchkit @ ${PATCHKIT_SOURCE:?set it to the URL of patchkit}"
    - |
      if [ -z "$REGISTRY_USER" ] && [ "$REGISTRY" = "$CI_REGISTRY" ]; then
        REGISTRY_USER=$CI_REGISTRY_USER REGISTRY_PASSWORD=$CI_REGISTRY_PASSWORD
      fi
      if [ -n "$REGISTRY_USER" ]; then
        login=$(printf %s:%s "$REGISTRY_USER" "$REGISTRY_PASSWORD" | base64 -w0)
        printf '{"auths": {"%s": {"auth": "%s"}}}' "$REGISTRY" "$login"
      else
        echo '{"auths": {}}'
      fi > "$REGISTRY_AUTH_FILE"

patchkit-stage:
  extends: .patchkit
  stage: build
  script:
    - patchkit build --push "$TAG" --no-tag > images.txt
  artifacts:
    paths: [images.txt]

# It needs a privileged runner, to mount the images and to register qemu.
patchkit-smoke:
  extends: .patchkit
  stage: test
  parallel:
    matrix:
      - PLATFORM: @PLATFORMS@
  variables:
    STORAGE_DRIVER: vfs
  script:
    - |
      apt-get update -qq && apt-get install -y -qq buildah qemu-user-static
      if [ "$PLATFORM" = linux/arm64 ]; then
        formats=/proc/sys/fs/binfmt_misc
        mountpoint -q $formats || mount -t binfmt_misc none $formats
        test -e $formats/qemu-aarch64 || cat /usr/lib/binfmt.d/qemu-aarch64.conf > $formats/register
      fi
    - xargs -r -n1 patchkit smoke --platform "$PLATFORM" < images.txt

# The tag goes on the digests that were tested, or on nothing.
patchkit-publish:
  extends: .patchkit
  stage: deploy
  resource_group: patchkit-publish
  script:
    - sed 's/^/--expect=/' images.txt | xargs -r patchkit build --push "$TAG"
    - echo "Deploy it with patchkit override --tag $TAG --inventory DIR"

# Add a pipeline schedule, to learn what the next Atmosphere release does to the patches.
patchkit-report:
  extends: .patchkit
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  variables:
    ATMOSPHERE_URL: https://github.com/vexxhost/atmosphere
    ATMOSPHERE_BRANCH: "@BRANCH@"
  script:
    - git clone --quiet --depth 1 --branch "$ATMOSPHERE_BRANCH" -- "$ATMOSPHERE_URL" .atmosphere
    - patchkit bump-check atmosphere:.atmosphere --format markdown > report.md
  after_script:
    - cat report.md
  artifacts:
    when: always
    paths: [report.md]
