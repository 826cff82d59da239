name: report

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  report:
    runs-on: ubuntu-24.04
    env:
      ATMOSPHERE_BRANCH: ${{ vars.ATMOSPHERE_BRANCH || 'stable/2024.2' }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/setup
      - run: nox -s report -- "$ATMOSPHERE_BRANCH"
      - if: always()
        run: cat report.md >> "$GITHUB_STEP_SUMMARY"
