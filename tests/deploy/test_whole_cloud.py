"""Two images that share a library, from init to removal, on a real registry and API server."""

import json
import shutil
import tarfile
from pathlib import Path

import yaml

from tests.support import FIX, MOVED, NEW, OLD, snapshot, venv, write
from tests.support.clouds import collection, service_image
from tests.support.cluster import show, workload
from tests.support.images import SITE, skopeo

LIBRARY = "oslo_messaging"
WORKLOADS = {
    "neutron_metadata": ("DaemonSet", "neutron-ovn-metadata-agent"),
    "neutron_server": ("Deployment", "neutron-server"),
    "cinder_volume": ("StatefulSet", "cinder-volume"),
}
VARIABLES = "inventory/group_vars/all/all.yml"
EXCEPTION = """kind: PolicyException
spec:
  match:
    any:
      - resources: {{names: ["neutron-*"]}}
  podSecurity:
    - controlName: Privileged Containers
      images: ["{vendor}/*"]
"""


def unpack(image, folder):
    """Put an image's site-packages where the fake `kubectl exec` looks for them."""
    name, _, digest = image.partition("@")
    skopeo("copy", "--src-tls-verify=false", f"docker://{name.rpartition(':')[0]}@{digest}", "dir:pulled")
    shutil.rmtree(folder, ignore_errors=True)
    for layer in json.loads(Path("pulled/manifest.json").read_text())["layers"]:
        with tarfile.open(Path("pulled", layer["digest"][7:])) as archive:
            members = [each for each in archive if each.isfile() and each.name.startswith(SITE)]
            for each in (each for each in members if ".wh." not in each.name):
                write(folder, {each.name[len(SITE) + 1 :]: archive.extractfile(each).read()})


def deploy(bases):
    """Do as Atmosphere does: each key gets its override, or else the collection's image."""
    images = {**bases, **yaml.safe_load(Path(VARIABLES).read_text())["atmosphere_image_overrides"]}
    for key, (_, name) in WORKLOADS.items():
        unpack(images[key], f"roots/{name}")
    show(
        *(
            workload(kind, name, {name: images[key]}, {f"{name}-init": images[key]})
            for key, (kind, name) in WORKLOADS.items()
        )
    )
    return {key for key in WORKLOADS if images[key] != bases[key]}


def test_two_images_share_a_library_from_init_to_removal(cluster, repository, patchkit, tmp_path_factory):
    def release(tag, neutron, cinder):
        """Returns a collection and its images. A service is its version, its file and the library's."""
        folder, bases = tmp_path_factory.mktemp("release"), {}
        for name, (version, own, library) in {"neutron": neutron, "cinder": cinder}.items():
            files = {f"{name}/conf.py": own, f"{LIBRARY}/__init__.py": "", f"{LIBRARY}/conf.py": library}
            bases[name] = service_image(folder, f"{vendor}/{name}:{tag}", name, version, more=files)
        images = {key: bases[key.partition("_")[0]] for key in WORKLOADS}
        return collection(folder, images), images

    def publish(tag):
        patchkit("build", "--push", tag)
        patchkit("override", "--check", "--inventory", "inventory", expect=1)
        patchkit("override", "--tag", tag, "--inventory", "inventory")
        patchkit("override", "--check", "--inventory", "inventory")
        patchkit("kyverno", "policies")

    def verify(expect=0):
        return patchkit("verify", "--python", python, expect=expect).out

    def is_allowed(name):
        return f"{ours}/{name}:*" in Path("policies/neutron.yaml").read_text()

    vendor, ours, python = f"{repository}/vendor", f"{repository}/ops", venv({})[0].removeprefix("python:")
    write(".", {VARIABLES: "atmosphere_image_overrides:\n  nova_api: x/nova:1  # keep\n"})
    write(".", {"inventory/hosts.ini": "ctl1\n", "policies/neutron.yaml": EXCEPTION.format(vendor=vendor)})
    began = snapshot("inventory"), snapshot("policies")

    source, bases = release("2024.2", ("25.0.0", OLD, OLD), ("25.0.0", OLD, OLD))
    patchkit("init", source, "--only", "neutron", "cinder", "--registry", ours)
    settings = Path("pyproject.toml").read_text()
    for name in ("neutron", "cinder"):
        settings = settings.replace(f'packages = ["{name}"]', f'packages = ["{name}", "{LIBRARY}"]')
    write(".", {"pyproject.toml": settings, f"patches/{LIBRARY}/series": ""})
    for package in ("neutron", LIBRARY):
        write("inbox", {f"{package}.patch": FIX.replace("pkg/", f"{package}/")})
        patchkit("add", f"inbox/{package}.patch")
    deploy(bases)
    assert verify(expect=1).count("the override is not deployed") == 3
    publish("one")
    assert deploy(bases) == set(WORKLOADS) and is_allowed("neutron") and not is_allowed("cinder")
    assert "3 of 3 pods passed" in verify()

    # Only neutron's base gains the library's fix, so the patch stays for cinder.
    source, bases = release("2025.1", ("26.0.0", MOVED, NEW), ("26.0.0", OLD, MOVED))
    patchkit("bump-check", source, "--write")
    assert Path(f"patches/{LIBRARY}/{LIBRARY}.patch").exists()
    patchkit("override", "--tag", "one", "--inventory", "inventory", expect=1)
    publish("two")
    assert deploy(bases) == set(WORKLOADS)
    assert "3 of 3 pods passed" in verify()
    assert Path(f"roots/cinder-volume/{LIBRARY}/conf.py").read_text() == MOVED.replace(OLD, NEW)

    # Now neutron needs nothing, though its list of series still has cinder's patch.
    source, bases = release("2025.2", ("27.0.0", NEW, NEW), ("27.0.0", OLD, OLD))
    patchkit("bump-check", source, "--write")
    assert verify(expect=1).count("still names our override") == 2
    publish("three")
    assert deploy(bases) == {"cinder_volume"} and snapshot("policies") == began[1]
    assert "3 of 3 pods passed" in verify()

    source, bases = release("2026.1", ("28.0.0", NEW, NEW), ("28.0.0", OLD, NEW))
    patchkit("bump-check", source, "--write")
    publish("four")
    assert not deploy(bases) and not list(Path("patches").rglob("*.patch"))
    assert (snapshot("inventory"), snapshot("policies")) == began
    verify()
