import shutil

import pytest

from tests.support import program
from tests.support.cluster import api_server


@pytest.fixture(scope="session")
def kubeconfig(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("kube")) as path:
        yield path


@pytest.fixture
def cluster(kubeconfig, monkeypatch):
    """kubectl for that server. `exec` runs here, with the folder roots/CONTAINER as its site-packages."""
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    monkeypatch.setenv("KUBECACHEDIR", str(kubeconfig.with_name("cache")))
    source = f"""
if sys.argv[1] != "exec":
    os.execv({shutil.which("kubectl")!r}, sys.argv)
os.environ["PYTHONPATH"] = os.path.abspath("roots/" + sys.argv[-5])
os.execvp(sys.argv[-3], sys.argv[-3:])
"""
    program("kubectl", source, monkeypatch)
