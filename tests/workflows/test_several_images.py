"""A project of two images that share a library."""

from pathlib import Path

import pytest

import neutron_patchkit as kit
from tests.support import FIX, NEW, OLD, Repo, diff, snapshot, write
from tests.support.images import SITE, layout, pull, push, venv_layer

TEXT = "".join(f"step_{number} = 0\n" for number in range(20))
FIXED = TEXT.replace("step_10 = 0", "step_10 = 1")
LIBRARY_FIX = diff(TEXT, FIXED, "lib/core.py")
TABLE = """
[tool.neutron-patchkit.images.{0}]
base = "{1}"  # pinned
repository = "{2}/ours/{0}"
packages = ["{0}", "lib"]
keys = ["{0}_api", "{0}_worker"]
"""


def near(text):
    return text.replace("step_8 = 0", "step_8 = 8")


class Cloud:
    def __init__(self, repository):
        self.repository, self.count = repository, 0
        self.bases = {name: self.publish(name) for name in ("net", "disk")}
        tables = "".join(TABLE.format(name, base, repository) for name, base in self.bases.items())
        write(".", {"pyproject.toml": tables})
        write(
            "patches",
            {"net/fix.patch": FIX.replace("pkg/", "net/"), "disk/series": "", "lib/lib.patch": LIBRARY_FIX},
        )

    def publish(self, name, version="1.0", conf=OLD, library=TEXT):
        self.count += 1
        files = {
            f"{name}/__init__.py": "",
            f"{name}/conf.py": conf,
            f"{name}-{version}.dist-info/METADATA": "",
        }
        files |= {"lib/__init__.py": "", "lib/core.py": library}
        image = layout(f"image-{self.count}", venv_layer(files))
        return push(image, f"{self.repository}/vendor/{name}:{self.count}")

    def collection(self, **images):
        rows = [
            f"  {name}_{key}: '{image}'\n"
            for name, image in (self.bases | images).items()
            for key in ("api", "worker")
        ]
        write("collection", {"roles/defaults/vars/main.yml": "_atmosphere_images:\n" + "".join(rows)})
        return "atmosphere:collection"

    def layer(self, name):
        members = pull(f"{self.repository}/ours/{name}:main")[2]
        return {path.removeprefix(f"{SITE}/"): data.decode() for path, (_, data) in members.items() if data}


@pytest.fixture
def cloud(repository):
    return Cloud(repository)


def bases():
    return {image.name: image.base for image in kit.load_settings().images}


def test_every_image_is_built_and_pushed(cloud, patchkit):
    staged = patchkit("build", "--push", "main", "--no-tag").out.split()
    patchkit("build", "--push", "main", "--expect", staged[0], expect=1)
    assert patchkit("build", "--push", "main", *(f"--expect={name}" for name in staged)).out.split() == staged
    assert cloud.layer("net") == {"net/conf.py": NEW, "lib/core.py": FIXED}
    assert cloud.layer("disk") == {"lib/core.py": FIXED}
    assert "patches of lib" in patchkit("build", "--push", "main", "--package", "net", expect=2).err
    assert "--only" in patchkit("build", "-t", "oci:out:x", expect=2).err
    patchkit("overlay", "-o", "out")
    assert {path for path in snapshot("out") if path[0] != "."} == {
        "net/net/conf.py",
        "net/lib/core.py",
        "disk/lib/core.py",
    }


def test_nothing_is_pushed_unless_every_image_builds(cloud, patchkit):
    write("patches", {"disk/series": "x.patch\n", "disk/x.patch": diff("a\n", "a()\n", "disk/conf.py")})
    patchkit("build", "--push", "main", expect=1)
    with pytest.raises(AssertionError):
        cloud.layer("net")


@pytest.mark.parametrize("only", [[], ["--only", "net"]])
def test_a_shared_patch_stays_until_every_image_has_it(only, cloud, patchkit):
    net = cloud.publish("net", "2.0", library=FIXED)
    assert "keep: disk needs it" in patchkit("bump-check", cloud.collection(net=net), "--write", *only).out
    assert bases() == {**cloud.bases, "net": net} and Path("patches/lib/lib.patch").exists()
    assert "lib.patch is left out" in patchkit("build", "--push", "main").err
    assert (cloud.layer("net"), cloud.layer("disk")) == ({"net/conf.py": NEW}, {"lib/core.py": FIXED})
    assert "disk" in patchkit("drop", "lib", "--only", "net", expect=1).err

    disk = cloud.publish("disk", "2.0", library=FIXED)
    report = patchkit("bump-check", cloud.collection(net=net, disk=disk), "--write", "--json").json
    assert [image["drop_override"] for image in report["images"]] == [False, True]
    assert snapshot("patches/lib") == {"series": b""}
    assert len(patchkit("build", "--push", "main").out.split()) == 1


def test_an_upgrade_merges_what_is_clean_and_lists_the_rest(cloud, patchkit):
    net = cloud.publish("net", "2.0", OLD.replace("1024", "1\n    other 2"), near(TEXT))
    collection = cloud.collection(net=net, disk=cloud.publish("disk", "2.0", library=near(TEXT)))
    lines = patchkit("bump-check", collection, "--write", expect=1).out.splitlines()
    assert lines[0].split()[:4] == ["IMAGE", "PACKAGE", "PATCH", "VERDICT"]
    assert sum("merged cleanly" in line for line in lines) == 2 and not any(
        "core.py" in line for line in lines
    )
    assert lines[-3:] == [
        "Needs a person:",
        "  net: fix.patch: it conflicts, and `patchkit refresh` proposes a merge",
        "  net: settle with `patchkit refresh --only net`",
    ]
    assert not Path(".patchkit-merge").exists()
    patchkit("build", "--push", "main", "--only", "disk")
    assert cloud.layer("disk") == {"lib/core.py": near(FIXED)}
    assert "- [ ] net: fix.patch" in patchkit("bump-check", "--write", "--format=markdown", expect=1).out


def test_a_patch_that_fits_after_an_earlier_merge_needs_no_person(cloud, patchkit):
    both = FIXED.replace("step_13 = 0", "step_13 = 1")
    write("patches/lib", {"next.patch": diff(FIXED, both, "lib/core.py")})
    images = {name: cloud.publish(name, "2.0", library=near(TEXT)) for name in ("net", "disk")}
    assert "Needs a person" not in patchkit("bump-check", cloud.collection(**images), "--write").out
    patchkit("build", "--push", "main")
    assert cloud.layer("disk") == {"lib/core.py": near(both)}


def test_a_shared_patch_is_not_rewritten_away_from_another_image(cloud, patchkit):
    collection = cloud.collection(net=cloud.publish("net", "2.0", library=near(TEXT)))
    assert "different forms" in patchkit("bump-check", collection, "--write", expect=1).out
    assert "different forms" in patchkit("refresh", "--only", "net", expect=1).err
    assert Path("patches/lib/lib.patch").read_text() == LIBRARY_FIX

    own = '[tool.neutron-patchkit.packages.lib-net]\npackage = "lib"\n'
    write(
        ".", {"pyproject.toml": Path("pyproject.toml").read_text().replace('"lib"]', '"lib-net"]', 1) + own}
    )
    write("patches/lib-net", {"lib.patch": LIBRARY_FIX})
    patchkit("refresh")
    patchkit("build", "--push", "main")
    assert [cloud.layer(name)["lib/core.py"] for name in ("net", "disk")] == [near(FIXED), FIXED]


def test_a_downgrade_must_be_asked_for(cloud, patchkit):
    collection = cloud.collection(disk=cloud.publish("disk", "0.9"))
    assert "1.0 back to 0.9" in patchkit("bump-check", collection, "--write", expect=1).err
    assert bases() == cloud.bases
    patchkit("bump-check", collection, "--write", "--allow-downgrade")
    assert bases() != cloud.bases


def test_an_image_is_meant_for_the_base_of_its_name(cloud, patchkit):
    disk = cloud.publish("disk", "2.0")
    patchkit("bump-check", disk, "--write")
    assert bases() == {**cloud.bases, "disk": disk}


def test_one_images_settings_follow_their_own_service(cloud, patchkit):
    cinder = push(layout("cinder"), f"{cloud.repository}/cinder:1")
    settings = f'[tool.neutron-patchkit]\nbase = "{cinder}"\npackages.pkg.patches = "patches/disk"\n'
    rows = f"_atmosphere_images: {{neutron_metadata: '{cloud.bases['net']}', cinder_api: '{cinder}'}}"
    write(".", {"pyproject.toml": settings, "vars.yml": rows})
    assert patchkit("bump-check", "atmosphere:vars.yml", "--json").json["base"] == cinder


def test_a_base_behind_a_mirror_stays_behind_it():
    image = "ghcr.io/vexxhost/neutron:2@sha256:" + "1" * 64
    write(
        ".",
        {"vars.yml": f"_atmosphere_images: {{neutron_metadata: '{{{{ atmosphere_image_prefix }}}}{image}'}}"},
    )
    old = kit.Image(base="mirror.example/proxy/registry.atmosphere.dev/library/neutron:1")
    assert old.tree("atmosphere:vars.yml").name == f"mirror.example/proxy/{image}"


@pytest.mark.parametrize("source", ["file", "commit", "copy"])
def test_add_finds_the_series_by_itself(source, cloud, patchkit):
    repo = Repo("upstream", {"disk/__init__.py": "", "disk/conf.py": OLD})
    commit = repo.commit({"disk/conf.py": NEW}, "Fix")
    write(".", {"Fix.patch": repo.export(), "copy/disk/conf.py": NEW})
    given = {"file": ["Fix.patch"], "commit": [commit, "--upstream=upstream"], "copy": ["copy", "-m", "Fix"]}
    patchkit("add", *given[source])
    assert Path("patches/disk/series").read_text() == "Fix.patch\n"


def test_a_shared_patch_must_fit_every_image(cloud, patchkit):
    other = cloud.publish("disk", "2.0", library=TEXT.replace("step_1 = 0", "step_1 = 5"))
    patchkit("bump-check", other, "--write")
    write(".", {"new.patch": diff(TEXT, TEXT.replace("step_1 = 0", "step_1 = 1"), "lib/core.py")})
    assert "vendor/disk" in patchkit("add", "new.patch", "--only", "net", expect=1).err


@pytest.mark.parametrize("ahead", ["net", "disk"])
def test_several_sources_may_hold_one_that_an_image_already_has(ahead, cloud, patchkit):
    first, second = (TEXT.replace(f"step_{number} = 0", f"step_{number} = 1") for number in (1, 18))
    patchkit("bump-check", cloud.publish(ahead, "2.0", library=first), "--write")
    write(".", {"a.patch": diff(TEXT, first, "lib/core.py"), "b.patch": diff(TEXT, second, "lib/core.py")})
    patchkit("add", "a.patch", "b.patch")
    assert Path("patches/lib/series").read_text() == "lib.patch\na.patch\nb.patch\n"


def test_a_layer_that_images_share_is_read_once(repository, registry, proxy, patchkit):
    files = {f"{name}/{file}": OLD for name in ("net", "disk") for file in ("conf.py", "__init__.py")}
    image = layout("image", venv_layer({**files, "lib/core.py": TEXT}))
    pinned = {
        name: push(image, f"{repository}/{name}:1").replace(registry, proxy.host) for name in ("net", "disk")
    }
    write(
        ".",
        {"pyproject.toml": "".join(TABLE.format(name, base, repository) for name, base in pinned.items())},
    )
    write(
        "patches",
        {f"{name}/fix.patch": FIX.replace("pkg/", f"{name}/") for name in pinned} | {"lib/series": ""},
    )
    patchkit("bump-check")
    assert len(proxy.seen(pull(image)[0]["layers"][0]["digest"])) == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"disk_api"', '"net_api"', "key net_api is given twice"),
        ("ours/disk", "ours/net", "is given twice"),
        ("# pinned", "\nkyes = []", r"pyproject.toml:4: unknown key kyes"),
        ("\n[", "[tool.neutron-patchkit.packages.more]\n[", "more is in no image"),
        ("\n[", '[tool.neutron-patchkit]\nbase = "x"\n[', "belongs in an image"),
    ],
)
def test_a_mistake_in_the_images_is_named(old, new, message):
    tables = "".join(TABLE.format(name, "base", "registry.example") for name in ("net", "disk"))
    write(".", {"pyproject.toml": tables.replace(old, new, 1)})
    with pytest.raises(kit.PatchkitError, match=message):
        kit.load_settings()


def test_the_inventorys_prefix_leads_to_the_mirror(cloud, patchkit):
    cloud.collection(
        **{
            name: base.replace(f"{cloud.repository}/", "{{ atmosphere_image_prefix }}")
            for name, base in cloud.bases.items()
        }
    )
    write(
        "inventory",
        {"hosts": "ctl1\n", "group_vars/all.yml": f"atmosphere_image_prefix: {cloud.repository}/\n"},
    )
    report = patchkit("bump-check", "atmosphere:collection", "--inventory", "inventory", "--json").json
    assert [image["base"] for image in report["images"]] == [*cloud.bases.values()]


def test_a_build_is_stale_once_the_settings_apply_a_patch_otherwise(cloud, patchkit):
    write("patches/net", {"fix.patch": FIX.replace("pkg/", "net/") + diff(None, "x = 1\n", "net/more.py")})
    settings = Path("pyproject.toml").read_text()
    write(
        ".", {"pyproject.toml": settings + '[tool.neutron-patchkit.packages.net]\nexclude = ["net/more.py"]'}
    )
    patchkit("build", "--push", "main")
    write(".", {"pyproject.toml": settings, "inventory/hosts": "ctl1\n"})
    assert (
        "another version of fix.patch"
        in patchkit("override", "--tag", "main", "--inventory", "inventory", expect=1).err
    )


def test_advice_to_remove_an_override_names_the_one_image(cloud, patchkit):
    def is_advised(*arguments):
        said = patchkit(*arguments)
        return "`patchkit override --remove --only disk`" in said.out + said.err

    settings = Path("pyproject.toml").read_text().replace('["disk", "lib"]', '["disk"]')
    write(".", {"pyproject.toml": settings})
    assert is_advised("build", "--push", "main")
    assert is_advised("overlay", "-o", "out")
    assert is_advised("bump-check", "--only", "disk")
    assert is_advised("bump-check", "--only", "disk", "--write")
    write("patches/disk", {"series": "own.patch\n", "own.patch": FIX.replace("pkg/", "disk/")})
    assert is_advised("drop", "own.patch", "--only", "disk")


def test_an_earlier_drop_does_not_pass_for_dropping_a_series_file(cloud, patchkit):
    write("patches/net", {"series": "fix.patch\n"})
    patchkit("drop", "fix.patch")
    assert "is not in the series" in patchkit("drop", "patches/disk/series", expect=2).err
