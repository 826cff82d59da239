"""The pipelines that `init` writes: checked against schemas, and their lines run on a real registry."""

import base64
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import NEW, OLD, Repo, diff, need, program, servers, sh, write
from tests.support.clouds import collection, service_image
from tests.support.images import SITE, layout, pull, push, venv_layer

WORKFLOW = ".github/workflows/patchkit.yml"
COMMIT = "0123abcd" * 5
# Stands in for a container engine: it runs the checks on the files of the image's top layer.
ENGINE = """
import io, subprocess, tarfile, tempfile, urllib.request
image = next(word for word in sys.argv if "@sha256:" in word)
host, _, rest = image.partition("/")
name, digest = rest.split("@")
def get(path):
    address = f"http://{host}/v2/{name.partition(':')[0]}/{path}"
    headers = {"Accept": "application/vnd.oci.image.manifest.v1+json"}
    return urllib.request.urlopen(urllib.request.Request(address, headers=headers)).read()
with tempfile.TemporaryDirectory() as root:
    for layer in json.loads(get(f"manifests/{digest}"))["layers"]:
        subprocess.run(["tar", "xzC", root], input=get(f"blobs/{layer['digest']}"), check=True)
    arguments = sys.argv[sys.argv.index(image) + 1 :]
    sys.exit(subprocess.call([sys.executable, *arguments], env={"PYTHONPATH": f"{root}/SITE"}))
""".replace("SITE", SITE)


@pytest.fixture
def atmosphere(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("atmosphere")
    names = ("neutron", "cinder", "nova")
    collection(
        folder, {f"{n}_api": service_image(folder, f"{repository}/{n}:2024.2", n, "25.0") for n in names}
    )
    repo = Repo(folder, {"README": ""})
    repo.git("branch", "stable/2024.2")
    return folder


@pytest.fixture(params=["gitlab", "github"])
def ci(request, atmosphere, repository, patchkit):
    """A project in which neutron and cinder have a patch, and nova has none."""
    images = ("--only", "neutron", "cinder", "nova")
    patchkit(
        "init", f"atmosphere:{atmosphere}", *images, "--registry", f"{repository}/ops", "--ci", request.param
    )
    for name in ("neutron", "cinder"):
        check = f"def check_it():\n    import {name}.conf\n    assert 'nbthread' in {name}.conf.TEMPLATE\n"
        fix = diff(OLD, NEW, f"{name}/conf.py")
        write(f"patches/{name}", {"series": "fix.patch\n", "fix.patch": fix, "fix.check.py": check})
    return request.param


def job(ci, name):
    """Return a job's own variables and its shell lines. `setup` is what runs before every job."""
    if ci == "gitlab":
        jobs = yaml.safe_load(Path(".gitlab-ci.yml").read_text())
        shared, own = jobs[".patchkit"], jobs.get(f"patchkit-{name}", {})
        lines = shared["before_script"] if name == "setup" else own["script"]
        variables = shared["variables"] | own.get("variables", {})
        variables["TAG"] = variables["TAG"].replace("$CI_COMMIT_SHORT_SHA", COMMIT[:8])
        variables["XDG_CACHE_HOME"] = variables["XDG_CACHE_HOME"].replace("$CI_PROJECT_DIR", os.getcwd())
        return variables, [line for line in lines if not line.startswith("apt-get")]
    workflow = yaml.safe_load(Path(WORKFLOW).read_text())
    action = yaml.safe_load(Path(".github/patchkit/action.yml").read_text())["runs"]
    own = action if name == "setup" else workflow["jobs"][name]
    return workflow["env"] | own.get("env", {}), [step["run"] for step in own["steps"] if "run" in step]


def run(ci, name, **given):
    variables, lines = job(ci, name)
    variables |= {"GITHUB_SHA": COMMIT, "GITHUB_STEP_SUMMARY": "report.md", "REGISTRY_AUTH_FILE": "auth.json"}
    if name != "setup":
        del variables["REGISTRY_AUTH_FILE"]
    path = f"{os.environ['PATH']}:{Path(sys.executable).parent}"
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", "\n".join(lines)],
        env={**os.environ, "PATH": path, **variables, **given},
        capture_output=True,
        text=True,
    )


def passes(done):
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_service_would_accept_the_files(ci):
    need("check-jsonschema", "actionlint")
    if ci == "gitlab":
        sh("check-jsonschema", "--builtin-schema", "vendor.gitlab-ci", ".gitlab-ci.yml")
    else:
        sh("git", "init", "-q")
        sh("actionlint", WORKFLOW)
        sh("check-jsonschema", "--builtin-schema", "vendor.github-actions", ".github/patchkit/action.yml")


def test_the_tag_goes_only_on_what_was_tested(ci, repository, atmosphere, monkeypatch):
    def is_tagged():
        inspect = ["skopeo", "inspect", "--raw", "--tls-verify=false", f"docker://{tagged}"]
        return subprocess.run(inspect, capture_output=True).returncode == 0

    tagged = f"{repository}/ops/cinder:sha-{COMMIT[:8]}"
    program("podman", ENGINE, monkeypatch)
    passes(run(ci, "stage"))
    assert len(Path("images.txt").read_text().split()) == 2
    platform = f"linux/{'arm64' if os.uname().machine == 'aarch64' else 'amd64'}"
    passes(run(ci, "smoke", PLATFORM=platform))
    write("patches/cinder", {"fix.check.py": "def check_it():\n    assert False\n"})
    assert run(ci, "smoke", PLATFORM=platform).returncode

    fix = Path("patches/neutron/fix.patch")
    tested = fix.read_text()
    fix.write_text(tested.replace("nbthread 2", "nbthread 3"))
    assert run(ci, "publish").returncode
    assert not is_tagged()
    fix.write_text(tested)
    passes(run(ci, "publish"))
    assert pull(tagged)[2][f"{SITE}/cinder/conf.py"][1].decode() == NEW

    passes(run(ci, "report", ATMOSPHERE_URL=f"file://{atmosphere}"))
    assert "needed" in Path("report.md").read_text()


def kept_folder(ci):
    """Return the folder that the service carries from one runner to the next."""
    if ci == "gitlab":
        (path,) = yaml.safe_load(Path(".gitlab-ci.yml").read_text())[".patchkit"]["cache"]["paths"]
        return Path(path)
    steps = yaml.safe_load(Path(".github/patchkit/action.yml").read_text())["runs"]["steps"]
    (path,) = (step["with"]["path"] for step in steps if step.get("uses", "").startswith("actions/cache@"))
    return Path(path.removeprefix("~/"))


@pytest.mark.parametrize("service", ["gitlab", "github"])
def test_a_fresh_runner_downloads_no_layer(service, registry, repository, patchkit, tmp_path_factory):
    def on_a_fresh_runner(name):
        """Return the job's outcome, and how many blobs it downloaded."""
        if kept.exists():
            kept.rename("carried")
            shutil.rmtree(".cache")
            os.renames("carried", kept)
        proxy.requests.clear()
        own_home = {"HOME": os.getcwd(), "XDG_CACHE_HOME": ""} if service == "github" else {}
        return run(service, name, **own_home), len(proxy.seen("GET .*/blobs/"))

    def patch_to_call(name):
        fix = diff(OLD, f"{NEW}from neutron import helpers\nhelpers.{name}()\n", "neutron/conf.py")
        write("patches/neutron", {"series": "fix.patch\n", "fix.patch": fix})

    with servers.Server(servers.forwarding_to(registry)) as proxy:
        prefix, folder = repository.replace(registry, proxy.host), tmp_path_factory.mktemp("atmosphere")
        files = {
            "neutron/__init__.py": "",
            "neutron/conf.py": OLD,
            "neutron/helpers.py": "def there(): ...\n",
        }
        source = layout(folder / "image", {"etc/os-release": ""}, venv_layer(files))
        collection(folder, {"neutron_api": push(source, f"{prefix}/neutron:2024.2")})
        patchkit(
            "init",
            f"atmosphere:{folder}",
            "--only",
            "neutron",
            "--registry",
            f"{prefix}/ops",
            "--ci",
            service,
        )
        kept = kept_folder(service)
        patch_to_call("there")
        done, downloads = on_a_fresh_runner("stage")
        passes(done)
        assert downloads
        for name in ("publish", "stage"):
            done, downloads = on_a_fresh_runner(name)
            passes(done)
            assert not downloads
        patch_to_call("absent")
        done, downloads = on_a_fresh_runner("stage")
        assert (done.returncode, downloads) == (1, 0)
        assert "absent" in done.stderr


def test_a_project_without_patches_passes(ci):
    write("patches", {"neutron/series": "", "cinder/series": ""})
    for name in ("stage", "smoke", "publish"):
        passes(run(ci, name, PLATFORM="linux/amd64"))


def test_patchkit_is_never_installed_by_its_bare_name(ci, index, monkeypatch):
    program(
        "pip",
        "os.execv(sys.executable, [sys.executable, '-m', 'pip', *sys.argv[1:], '--dry-run'])",
        monkeypatch,
    )
    assert "PATCHKIT_SOURCE" in run(ci, "setup", PATCHKIT_SOURCE="").stderr
    assert run(ci, "setup", PATCHKIT_SOURCE="neutron-patchkit").returncode
    assert not index.seen("patchkit")


def test_the_jobs_own_token_goes_to_no_other_registry(ci, registry, monkeypatch):
    def logins(**given):
        own = dict.fromkeys(["CI_REGISTRY_USER", "CI_REGISTRY_PASSWORD", "GITHUB_ACTOR", "JOB_TOKEN"], "job")
        passes(run(ci, "setup", PATCHKIT_SOURCE="file:///x.whl", CI_REGISTRY="ghcr.io", **own, **given))
        auths = json.loads(Path("auth.json").read_text())["auths"]
        return {host: base64.b64decode(entry["auth"]).decode() for host, entry in auths.items()}

    program("pip", "", monkeypatch)
    assert logins() == {}
    assert logins(REGISTRY="ghcr.io") == {"ghcr.io": "job:job"}
    assert logins(REGISTRY_USER="me", REGISTRY_PASSWORD='a "%s$x') == {registry: 'me:a "%s$x'}
