stages: [stage, smoke, publish, report]

variables:
  ATMOSPHERE_BRANCH: stable/2024.2
  REGISTRY_AUTH_FILE: /tmp/auth.json
  XDG_CACHE_HOME: $CI_PROJECT_DIR/.cache

default:
  image: python:3.13
  # What patchkit learned from the base's layers, so that it need not download them again.
  cache:
    key: {prefix: patchkit, files: [pyproject.toml]}
    paths: [.cache/neutron-patchkit/notes]
  before_script:
    - pip install . nox
    - >-
      printf '{"auths": {"%s": {"auth": "%s"}}}' "$CI_REGISTRY"
      "$(printf %s:%s "$CI_REGISTRY_USER" "$CI_REGISTRY_PASSWORD" | base64 -w0)" > "$REGISTRY_AUTH_FILE"

.on-push:
  rules:
    - if: $CI_PIPELINE_SOURCE != "schedule" && $CI_PIPELINE_SOURCE != "merge_request_event"

stage-image:
  extends: .on-push
  stage: stage
  script: nox -s stage
  artifacts:
    paths: [image.txt]

# It needs a privileged runner, to register qemu and to mount the image.
smoke:
  extends: .on-push
  stage: smoke
  parallel:
    matrix:
      - PLATFORM: [linux/amd64, linux/arm64]
  variables:
    STORAGE_DRIVER: vfs
  script:
    - apt-get update -qq && apt-get install -y -qq buildah qemu-user-static
    - mountpoint -q /proc/sys/fs/binfmt_misc || mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
    - test -e /proc/sys/fs/binfmt_misc/qemu-aarch64 || cat /usr/lib/binfmt.d/qemu-aarch64.conf > /proc/sys/fs/binfmt_misc/register
    - nox -s smoke -- "$PLATFORM"

publish:
  extends: .on-push
  stage: publish
  resource_group: publish
  script: nox -s publish

# Add a pipeline schedule for this job. With REPORT_ISSUE and REPORT_TOKEN set, it comments on that issue.
report:
  stage: report
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script: nox -s report -- "$ATMOSPHERE_BRANCH"
  after_script:
    - cat report.md
    - >-
      test -z "$REPORT_ISSUE" || curl --fail --silent --show-error --output /dev/null
      --header "PRIVATE-TOKEN: $REPORT_TOKEN" --data-urlencode body@report.md
      "$CI_API_V4_URL/projects/$CI_PROJECT_ID/issues/$REPORT_ISSUE/notes"
  artifacts:
    when: always
    paths: [report.md]
