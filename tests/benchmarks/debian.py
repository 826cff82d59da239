"""Apply Debian's whole series to upstream's wheels, beside GNU patch at fuzz 0 on upstream's source.

Sources come from apt's configured Debian archive and wheels from pip's index. Both are kept in FOLDER.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import neutron_patchkit as kit
from neutron_patchkit.patch.series import parse_series
from neutron_patchkit.syntax.faults import BrokenCode

# Debian's source package, then the distribution if that is not the same name without `python-`.
SOURCES = """
alembic ansible-core astroid python-babel beautifulsoup4 celery cinder python-cliff python-click cloudpickle
python-cryptography python-dateutil:python-dateutil designate python-django django-filter djangorestframework
dnspython python-docutils python-eventlet flask python-future glance gunicorn heat:openstack-heat horizon
html5lib httpie python-httplib2 httpx ipython ironic jinja2 python-jsonschema keystone python-keystoneauth1
python-keystonemiddleware kombu mako python-markdown manila python-mock python-netaddr networkx neutron nova
octavia python-oauthlib python-openstacksdk python-os-brick python-oslo.concurrency python-oslo.config
python-oslo.db python-oslo.log python-oslo.messaging python-oslo.privsep python-oslo.service python-oslo.utils
paramiko paste python-passlib python-pbr pexpect python-pip pygments pyjwt pylint pyopenssl pyparsing pyroute2
pytest python-redis requests python-requests-toolbelt routes python-rsa setuptools six sphinx sqlalchemy
sqlparse python-taskflow python-testtools python-tooz python-tornado tqdm twisted python-urllib3
python-virtualenv waitress python-webob python-werkzeug wheel python-boto3 python-botocore python-certifi
python-cffi chardet configobj python-ecdsa python-git:GitPython python-idna python-jedi python-ldap3 mistune
python-psutil python-pysaml2 python-websockets python-zipp python-aiohttp jupyter-core python-bottle
""".split()  # noqa: SIM905

SAME = "the same bytes"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False, **options)


def private_apt(folder):
    """Return an apt-get command that knows the sources of the configured Debian archive."""
    (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
    targets = run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)").stdout
    release = re.search(r"VERSION_CODENAME=(\w+)", Path("/etc/os-release").read_text())[1]
    archive = next(line for line in targets.splitlines() if line.endswith(f" {release}"))
    (folder / "sources.list").write_text(f"deb-src {archive} main\n")
    places = {
        "Etc::sourcelist": "sources.list",
        "Etc::sourceparts": "-",
        "State::lists": "lists",
        "Cache": "",
    }
    apt = ["apt-get", *(f"-oDir::{key}={folder / name}" for key, name in places.items())]
    subprocess.run([*apt, "-qq", "update"], check=True)
    return apt


def fetch(entry, folder, apt):
    """Leave source/, patches/ and a wheel in the package's folder, as far as they exist."""
    name, _, distribution = entry.partition(":")
    home = folder / name
    if (home / "fetched").exists():
        return
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    run(*apt, "source", "--only-source", "--download-only", name, cwd=home)
    for description in home.glob("*.dsc"):
        for archive in home.glob("*.debian.tar.*"):
            run("tar", "-xf", archive, "--strip-components=1", "debian/patches", cwd=home)
        if series_of(home):
            unpack = ["dpkg-source", "--no-check", "--skip-debianization", "-x", description, "source"]
            if reason := (done := run(*unpack, cwd=home)).returncode and done.stderr:
                print(f"{name} is left out: {reason}", file=sys.stderr)
                return
            version = re.match(r"[^_]+_(\d+(?:\.\d+)*)", description.name)[1]
            wanted = f"{distribution or name.removeprefix('python-')}=={version}"
            run(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", wanted, cwd=home)
        (home / "fetched").touch()


def series_of(home):
    listing = home / "patches/series"
    return parse_series(listing.read_text(), listing) if listing.exists() else []


def gnu_changes(home, replaced=()):
    """Return each changed file's bytes before and after GNU patch. None if it refuses the series."""
    with tempfile.TemporaryDirectory(dir=home) as scratch:
        # Links are enough, as GNU patch replaces a file and never writes into it.
        work = Path(scratch, "work")
        run("cp", "-al", home / "source", work)
        for path, data in dict(replaced).items():
            (work / path).unlink()
            (work / path).write_bytes(data)
        for line in series_of(home):
            options = [f"-p{line.strip}", *["-R"] * line.is_reversed, "-i", home / "patches" / line.name]
            if run("patch", "-F0", "-f", "-E", "-b", "-B", f"{scratch}/old/", *options, cwd=work).returncode:
                return None
        old = Path(scratch, "old")
        paths = [str(path.relative_to(old)) for path in old.rglob("*") if not path.is_dir()]
        sides = {path: (content(home / "source" / path), content(work / path)) for path in paths}
        return {path: pair for path, pair in sides.items() if pair[0] != pair[1]}


def content(path):
    return path.read_bytes() if path.is_file() else None


def in_wheel(path, old, shipped):
    """Return where the wheel would have this file of the source."""
    shorter = path.partition("/")[2]
    is_below_root = path.startswith(("src/", "lib/")) or (old and shipped.get(shorter) == old)
    return shorter if is_below_root else path


def installed_changes(changes, shipped):
    """Return the changes to files that the wheel has, or would have, by their path in it."""
    folders = {path.rpartition("/")[0] for path in shipped} - {""}
    found = {}
    for path, (old, new) in changes.items():
        inside = in_wheel(path, old, shipped)
        if inside in shipped or (old is None and inside.rpartition("/")[0] in folders):
            found[inside] = old, new
    return found


def outcome(home, wheel):
    """Return the cause, whether it needs a look, and the details."""
    changes = gnu_changes(home)
    if changes is None:
        return "GNU patch refuses", False, ""
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}
    installed = installed_changes(changes, shipped)
    tops = Counter(
        path.partition("/")[0] for path in installed or shipped if path.endswith(".py") or installed
    )
    package = kit.Package(tops.most_common(1)[0][0].removesuffix(".py"), wheel.name.partition("-")[0])
    try:
        planned = kit.plan(kit.load_series(home / "patches", package), str(wheel))
    except kit.PatchkitError as error:
        return *refusal(error, changes, installed, shipped), f"{error}"
    ours = {path: file and file.data for path, file in planned.files.items() if ".dist-info/" not in path}
    places = {path: in_wheel(path, old, shipped) for path, (old, _) in changes.items()}
    # Where Debian's tarball is not the wheel's source, GNU patch gets the wheel's file.
    unlike = {
        p: shipped[at]
        for p, at in places.items()
        if changes[p][0] not in (None, shipped.get(at, changes[p][0]))
    }
    changes = (gnu_changes(home, unlike) or {}) if unlike else changes
    theirs = {places[path]: new for path, (_, new) in changes.items()}
    wrong = [path for path in sorted({*ours, *installed}) if ours.get(path, 0) != theirs.get(path, 1)]
    return ("OTHER BYTES", True, " ".join(wrong)) if wrong else (SAME, False, "")


def refusal(error, changes, installed, shipped):
    """Return the cause of a refusal, and whether the sources and the wheel fail to bear it out."""
    if isinstance(error, BrokenCode):
        return "refused: the patched code uses a missing name", True
    problems = getattr(error, "problems", [])
    if not installed and (not problems or any(each.kind == "nothing-to-apply" for each in problems)):
        return "refused: changes no file of the wheel", False
    if not problems:
        is_compiled = any(path.endswith((".c", ".h", ".pyx", ".rs", ".po")) for path in changes)
        if isinstance(error, kit.Refusal) and is_compiled:
            return "refused: compiled source", False
        return f"refused: {type(error).__name__}", True
    causes = {problem_cause(each, installed, shipped) for each in problems}
    unexplained = sorted(cause for cause, is_flagged in causes if is_flagged)
    return f"refused: {(unexplained or min(causes))[0]}", bool(unexplained)


def problem_cause(problem, installed, shipped):
    path = problem.path
    if path in installed and installed[path][0] != shipped.get(path):
        return "the wheel's file is not the source's", False
    if path in shipped or problem.kind in ("mismatch", "missing", "nothing-to-apply"):
        return problem.kind, True
    if re.fullmatch(
        r"setup\.(?:py|cfg)|pyproject\.toml|requirements(?:/default|/base)?\.txt|.*\.egg-info/.*", path
    ):
        return "packaging or requirements", False
    if re.search(r"\.(?:c|h|cpp|pyx|pxd|rs)$|Cargo\.", path):
        return "compiled source", False
    if path.startswith("etc/") or any(
        ".data/" in name and name.endswith(f"/{Path(path).name}") for name in shipped
    ):
        return "configuration or scripts", False
    return problem.kind, True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).resolve(), metavar="FOLDER")
    parser.add_argument("--fetch", action="store_true", help="download what FOLDER lacks, and stop")
    parser.add_argument("--verbose", action="store_true", help="show the details of every refusal")
    options = parser.parse_args()
    if options.fetch:
        apt = private_apt(options.folder / ".apt")
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda entry: fetch(entry, options.folder, apt), SOURCES))
        return 0
    counts, flagged = Counter(), 0
    for wheel in sorted(options.folder.glob("*/*.whl")):
        cause, is_flagged, details = outcome(wheel.parent, wheel)
        counts[cause] += 1
        flagged += is_flagged
        print(f"{'!' if is_flagged else ' '} {wheel.parent.name}: {cause}", flush=True)
        if details and (is_flagged or options.verbose):
            print(*(f"      {line[:240]}" for line in details.splitlines()[:16] if line), sep="\n")
    print(*(f"{count:4} {cause}" for cause, count in counts.most_common()), sep="\n")
    print(f"{counts.total()} series, {flagged} flagged")
    return int(flagged > 0 or not counts)


if __name__ == "__main__":
    sys.exit(main())
