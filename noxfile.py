"""`nox -l` lists the sessions. Those without a virtual environment need `pip install . nox` first."""

import logging
import os
import re
from pathlib import Path

import nox

nox.options.sessions = ["tests", "lint", "types"]
nox.options.reuse_venv = "yes"
# nox shows every library's debug log, where a redirect's signed URL would reach the CI log.
for library in ("urllib3", "git"):
    logging.getLogger(library).setLevel(logging.ERROR)


def develop(session):
    session.install("-e", ".[dev]")


@nox.session
def tests(session):
    """Run the tests. Those that need a missing program are skipped."""
    develop(session)
    session.run("pytest", "-q", "-n", "auto", *session.posargs)


@nox.session
def lint(session):
    """Check the style, the direction of imports, and GitLab's pipeline against its schema."""
    develop(session)
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("lint-imports")
    session.run("check-jsonschema", "--builtin-schema", "vendor.gitlab-ci", ".gitlab-ci.yml")


@nox.session
def types(session):
    """Check the types."""
    develop(session)
    session.run("mypy", "--strict", "neutron_patchkit")


@nox.session
def e2e(session):
    """As root on Debian 12: patch a real image and a real pyroute2, and run them."""
    develop(session)
    session.run("pytest", "-q", "tests/e2e", *session.posargs)


@nox.session
def benchmark(session):
    """Run one program of tests/benchmarks: nox -s benchmark -- NAME ..."""
    develop(session)
    name, *arguments = session.posargs or ["speed", "--help"]
    session.run("python", "-m", f"tests.benchmarks.{name}", *arguments)


@nox.session
def fuzz(session):
    """nox -s fuzz -- series|patch|reference|layer [libFuzzer options]"""
    develop(session)
    session.install("atheris")
    session.run("python", "-m", "tests.fuzz", *session.posargs)


@nox.session(python=False)
def overlay(session):
    """Write the touched files to out/: nox -s overlay -- [TREE]"""
    import neutron_patchkit as kit

    settings = kit.load_settings()
    result = kit.write_overlay(kit.plan(settings.series(), settings.tree(*session.posargs)), "out")
    session.log(
        "the series is empty: remove the override" if result.output is None else ", ".join(result.files)
    )


@nox.session(python=False, name="bump-check")
def bump_check(session):
    """Fail if the series needs attention: nox -s bump-check -- [TREE]"""
    import neutron_patchkit as kit

    settings = kit.load_settings()
    report = kit.bump_check(settings.series(), settings.tree(*session.posargs))
    for patch in report.patches:
        session.log(f"{patch.name}: {patch.verdict}")
    (session.log if report.ok else session.error)(report.next_step)


def destinations():
    """The names that a pipeline publishes, from GitLab's or GitHub's variables."""
    environment = os.environ
    if "GITLAB_CI" in environment:
        repository = environment["CI_REGISTRY_IMAGE"]
        tags = [environment["CI_COMMIT_REF_SLUG"], environment["CI_COMMIT_SHORT_SHA"]]
    else:
        repository = f"ghcr.io/{environment['GITHUB_REPOSITORY'].lower()}"
        tags = [
            re.sub(r"^\W|[^\w.-]", "_", environment["GITHUB_REF_NAME"].replace("/", "-"), flags=re.A)[:128]
        ]
        tags += [
            f"sha-{environment['GITHUB_SHA'][:7]}",
            *["latest"] * (environment["GITHUB_EVENT_NAME"] == "release"),
        ]
    return [f"{repository}:{tag}" for tag in tags]


def build(**options):
    import neutron_patchkit as kit

    settings = kit.load_settings()
    return kit.build_image(settings.series(), settings.tree(), destinations(), **options)


def staged(session):
    return Path("image.txt").read_text() or session.skip("the series is empty: remove the override")


@nox.session(python=False)
def stage(session):
    """Pipelines: push both platforms by digest only, and note that digest in image.txt."""
    Path("image.txt").write_text(build(tag=False).image or "")
    session.log(staged(session))


@nox.session(python=False)
def smoke(session):
    """Pipelines: test the staged image. nox -s smoke -- PLATFORM"""
    session.run("patchkit", "smoke", "--platform", *session.posargs, staged(session), external=True)


@nox.session(python=False)
def publish(session):
    """Pipelines: move the tags, but only to the digest that was tested."""
    session.log(" ".join(build(expect=staged(session)).images))


@nox.session(python=False)
def report(session):
    """Pipelines: judge the series on a branch of Atmosphere, into report.md. nox -s report -- BRANCH [URL]"""
    branch, url, *_ = [*session.posargs, "https://github.com/vexxhost/atmosphere"]
    checkout = Path(session.create_tmp(), os.urandom(4).hex())
    session.run(
        "git", "clone", "--quiet", "--depth=1", f"--branch={branch}", "--", url, checkout, external=True
    )
    with open("report.md", "w") as stream:
        command = ("patchkit", "bump-check", f"atmosphere:{checkout}", "--format=markdown")
        session.run(*command, stdout=stream, stderr=None, external=True)
