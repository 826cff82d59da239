"""An Atmosphere collection, and images of services for it to name."""

import json

from . import OLD, record, write
from .images import layout, skopeo, venv_layer


def collection(folder, images):
    """Write a collection that deploys these images, by key. Returns its tree."""
    lines = [
        f"  {key}: {json.dumps('{{ atmosphere_image_prefix }}' + image)}\n" for key, image in images.items()
    ]
    write(folder, {"roles/defaults/vars/main.yml": "_atmosphere_images:\n" + "".join(lines)})
    return f"atmosphere:{folder}"


def service_image(folder, name, package, version, metadata="", more=()):
    """Push an image with one distribution in its venv. Returns its pinned name."""
    files = {f"{package}/__init__.py": "", f"{package}/conf.py": OLD, **dict(more)}
    info = f"{package}-{version}.dist-info"
    files |= {f"{info}/METADATA": f"Version: {version}\n{metadata}", f"{info}/RECORD": record(files)}
    source = layout(folder / f"{package}-{version}", venv_layer(files))
    skopeo("copy", "--dest-tls-verify=false", f"--digestfile={folder}/digest", source, f"docker://{name}")
    return f"{name}@{(folder / 'digest').read_text()}"
