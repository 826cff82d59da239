"""The docs' examples, and the files around the package."""

import inspect
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import neutron_patchkit as kit
from neutron_patchkit.cli.arguments import COMMANDS
from tests.support import ROOT, Repo, project, sh
from tests.support.images import layout, pull, push

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    found = [
        (page, block)
        for page in PAGES
        for block in re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)
    ]
    return [pytest.param(block, id=f"{page.name}-{number}") for number, (page, block) in enumerate(found)]


@pytest.fixture
def checkout():
    """Without the configured base, whose registry no test may contact."""
    shutil.copytree(ROOT / "patches", "patches")
    settings = re.sub(
        r"(?m)^base = .*", 'base = "pypi:neutron==25.2.1"', (ROOT / "pyproject.toml").read_text()
    )
    with open("pyproject.toml", "w") as stream:
        stream.write(settings)


@pytest.mark.index
@pytest.mark.parametrize("block", blocks("python"))
def test_a_python_example_runs(block, checkout):
    printed = sh(sys.executable, "-c", block)
    assert printed.splitlines() == re.findall(r"# prints: (.*)", block)


@pytest.mark.index
@pytest.mark.parametrize("block", blocks("console"))
def test_a_transcript_is_what_the_command_prints(block, checkout, patchkit):
    for command, shown in re.findall(r"^\$ patchkit (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
        run = patchkit(*shlex.split(command), expect=None)
        pattern = ".*".join(re.escape(part.strip()) for part in shown.split("…\n"))
        assert re.fullmatch(pattern, (run.out + run.err).strip(), re.S), run.out + run.err


@pytest.mark.parametrize("block", blocks("toml"))
def test_example_settings_load(block, tmp_path):
    (tmp_path / "pyproject.toml").write_text(block)
    assert kit.load_settings().packages


@pytest.mark.parametrize("command", COMMANDS)
def test_the_reference_has_every_option(command, patchkit):
    reference = (ROOT / "docs/commands.md").read_text()
    options = set(re.findall(r"--[a-z-]+", patchkit(command, "--help").out)) - {"--help"}
    assert f"`{command}" in reference and not [option for option in options if option not in reference]


def test_every_public_name_exists_and_is_documented():
    reference = (ROOT / "docs/api.md").read_text()
    assert not [name for name in kit.__all__ if not getattr(kit, name) or f"`{name}" not in reference]
    assert dir(kit) == sorted(kit.__all__)


def test_parameters_are_called_what_the_reference_calls_them():
    calls = re.findall(r"(?m)^\| `(\w+)\((.*?)\)`", (ROOT / "docs/api.md").read_text())
    for name, arguments in calls:
        documented = set(re.findall(r"(?:^|, )(\w+)", arguments))
        assert documented <= inspect.signature(getattr(kit, name)).parameters.keys(), name
    assert len(calls) > 20


def test_links_between_pages_resolve():
    links = [
        page.parent / link for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert links and not [link for link in links if not link.exists()]


def test_the_containerfile_pins_the_settings_base():
    assert f"\nARG BASE={kit.load_settings(ROOT).base}\n" in (ROOT / "Containerfile").read_text()


def nox(*arguments):
    shutil.copy(ROOT / "noxfile.py", ".")
    return sh(sys.executable, "-m", "nox", "-s", *arguments)


def test_the_pipelines_sessions_publish_what_they_staged(repository, monkeypatch):
    project(base=push(layout("base"), f"{repository}/base:1"))
    variables = {
        "GITLAB_CI": "1",
        "CI_REGISTRY_IMAGE": f"{repository}/ours",
        "CI_COMMIT_REF_SLUG": "main",
        "CI_COMMIT_SHORT_SHA": "abc",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    nox("overlay", "bump-check", "stage", "publish")
    assert pull(f"{repository}/ours:main")[0] == pull(f"{repository}/ours:abc")[0]


def test_the_scheduled_report_judges_a_branch_of_atmosphere(repository):
    project()
    image = push(layout("base"), f"{repository}/base:1")
    atmosphere = Repo(
        "atmosphere", {"roles/defaults/vars/main.yml": f"_atmosphere_images: {{neutron_metadata: '{image}'}}"}
    )
    nox("report", "--", "master", atmosphere.path)
    assert "| fix.patch | needed | keep |" in Path("report.md").read_text()


@pytest.mark.parametrize(
    ("event", "ref", "tags"),
    [("push", "fix/a+b", ["fix-a_b", "sha-0123456"]), ("release", "v1.2", ["v1.2", "sha-0123456", "latest"])],
)
def test_githubs_tags(event, ref, tags, monkeypatch):
    variables = {"REPOSITORY": "Us/X", "REF_NAME": ref, "SHA": "0123456789", "EVENT_NAME": event}
    monkeypatch.delenv("GITLAB_CI", raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    printed = sh(sys.executable, "-B", "-c", "import noxfile; print(*noxfile.destinations())", cwd=ROOT)
    assert printed.split() == [f"ghcr.io/us/x:{tag}" for tag in tags]
