"""Small images, written and read without the code under test."""

import gzip
import hashlib
import io
import json
import tarfile
from pathlib import Path
from typing import NamedTuple

import zstandard

from . import PACKAGE, as_bytes, need, sh, write

VENV = "var/lib/openstack"
SITE = f"{VENV}/lib/python3.11/site-packages"
TYPE = "application/vnd.oci.image."
PACKERS = {"+gzip": lambda data: gzip.compress(data, 1, mtime=0), "+zstd": zstandard.compress, "": bytes}


class Link(NamedTuple):
    target: str
    type: bytes = tarfile.SYMTYPE


class Folder(NamedTuple):
    mode: int = 0o755
    uid: int = 0


def tar(members, format=tarfile.PAX_FORMAT):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w", format=format) as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            header, data = tarfile.TarInfo(name), b""
            if isinstance(content, Link):
                header.linkname, header.type = content
            elif isinstance(content, Folder):
                header.type, header.mode, header.uid, header.gid = tarfile.DIRTYPE, *content, content.uid
            else:
                data = as_bytes(content)
                header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return stream.getvalue()


def installed(files=PACKAGE, site=SITE):
    return {f"{site}/{name}": content for name, content in files.items()}


def venv_layer(files=PACKAGE):
    return {
        f"{VENV}/pyvenv.cfg": "home = /usr/bin\nversion = 3.11.2\n",
        f"{VENV}/bin/python3": Link("/usr/bin/python3.11"),
        f"{VENV}/lib64": Link("lib"),
        **installed(files),
    }


def layout(
    folder,
    *layers,
    platforms=None,
    compression="+gzip",
    env=(f"PATH=/{VENV}/bin:/usr/bin",),
    pack=None,
    config=(),
    annotations=None,
):
    """An OCI layout with the tag `base`. `platforms` maps architectures to layers, and makes an index."""

    def blob(kind, data):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        digest = hashlib.sha256(data).hexdigest()
        write(folder, {f"blobs/sha256/{digest}": data})
        return {"mediaType": TYPE + kind, "digest": f"sha256:{digest}", "size": len(data)}

    def image(architecture, contents):
        tars = [each if isinstance(each, bytes) else tar(each) for each in contents]
        rootfs = {
            "type": "layers",
            "diff_ids": [f"sha256:{hashlib.sha256(each).hexdigest()}" for each in tars],
        }
        platform = {"os": "unknown" if architecture == "unknown" else "linux", "architecture": architecture}
        whole = {
            **platform,
            "config": {"Env": list(env), **dict(config)},
            "rootfs": rootfs,
            "history": [{} for _ in tars],
        }
        manifest = {
            "schemaVersion": 2,
            "mediaType": f"{TYPE}manifest.v1+json",
            "config": blob("config.v1+json", whole),
            "layers": [
                blob(f"layer.v1.tar{compression}", (pack or PACKERS[compression])(each)) for each in tars
            ],
        }
        return {**blob("manifest.v1+json", manifest), "platform": platform}

    if platforms:
        manifests = [image(*each) for each in platforms.items()]
        listing = {"schemaVersion": 2, "mediaType": f"{TYPE}index.v1+json", "manifests": manifests}
        root = blob("index.v1+json", listing | ({"annotations": annotations} if annotations else {}))
    else:
        root = image("amd64", layers or [venv_layer()])
    root["annotations"] = {"org.opencontainers.image.ref.name": "base"}
    index = json.dumps({"schemaVersion": 2, "manifests": [root]})
    write(folder, {"oci-layout": '{"imageLayoutVersion": "1.0.0"}', "index.json": index})
    return f"oci:{folder}:base"


def skopeo(*arguments):
    need("skopeo")
    return sh("skopeo", "--insecure-policy", *arguments)


def push(source, name, *options):
    """Copy an image into a registry, and return its pinned name."""
    digest = Path(".digest")
    skopeo(
        "copy",
        "--all",
        "--dest-tls-verify=false",
        f"--digestfile={digest}",
        *options,
        source,
        f"docker://{name}",
    )
    return f"{name}@{digest.read_text()}"


def pull(name, architecture="amd64", *options):
    """Have skopeo fetch and verify one platform. Returns its manifest, its config and its top layer."""
    source = name if name.startswith(("oci", "docker-archive")) else f"docker://{name}"
    folder = Path(f"pulled-{len(list(Path().glob('pulled-*')))}")
    skopeo(
        "--override-arch", architecture, "copy", "--src-tls-verify=false", *options, source, f"dir:{folder}"
    )
    manifest = json.loads((folder / "manifest.json").read_text())
    config = json.loads((folder / manifest["config"]["digest"][7:]).read_text())
    with tarfile.open(folder / manifest["layers"][-1]["digest"][7:]) as layer:
        members = {each.name: (each, each.isfile() and layer.extractfile(each).read()) for each in layer}
    return manifest, config, members
