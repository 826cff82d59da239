"""kubectl against a real API server. There is no kubelet, so the tests play its part and the controller's."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import FIX, NEW, PACKAGE, ROOT, need, program, project, sh, venv, write
from tests.support.images import layout, push, venv_layer
from tests.support.servers import free_port, running, wait_until

NAME, CONTAINER = "neutron-ovn-metadata-agent-default", "neutron-ovn-metadata-agent"
OURS = "registry.example/ours/neutron:main@sha256:" + "1" * 64
LABELS = {"application": "neutron", "component": "ovn-metadata-agent"}


@pytest.fixture(scope="module")
def kubeconfig(tmp_path_factory):
    need("kubectl", "kube-apiserver", "etcd", "openssl")
    folder = write(tmp_path_factory.mktemp("kube"), {"tokens": "tests,admin,1,system:masters\n"})
    sh("openssl", "genrsa", "-out", folder / "key")
    store, port = free_port(), free_port()
    url = f"http://127.0.0.1:{store}"
    etcd = [
        "etcd",
        f"--data-dir={folder}/etcd",
        f"--listen-client-urls={url}",
        f"--advertise-client-urls={url}",
    ]
    etcd += [f"--listen-peer-urls=http://127.0.0.1:{free_port()}", "--unsafe-no-fsync"]
    server = ["kube-apiserver", f"--etcd-servers={url}", f"--cert-dir={folder}", f"--secure-port={port}"]
    server += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]
    server += [f"--service-account-{kind}key-file={folder}/key" for kind in ("", "signing-")]
    server += [
        "--service-account-issuer=tests",
        f"--token-auth-file={folder}/tokens",
        "--disable-admission-plugins=ServiceAccount",
    ]
    config = {
        "clusters": [
            {
                "name": "c",
                "cluster": {"server": f"https://127.0.0.1:{port}", "insecure-skip-tls-verify": True},
            }
        ],
        "users": [{"name": "u", "user": {"token": "tests"}}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "x",
    }
    path = write(folder, {"config": json.dumps(config)}) / "config"
    create = [
        "kubectl",
        f"--kubeconfig={path}",
        f"--cache-dir={folder}/cache",
        "create",
        "namespace",
        "openstack",
    ]
    with running(etcd, store), running(server, port):
        wait_until(lambda: subprocess.run(create, capture_output=True).returncode == 0)
        yield path


def kubectl(*arguments, document=None):
    return sh("kubectl", "-n", "openstack", *arguments, input=json.dumps(document).encode())


@pytest.fixture
def deploy(kubeconfig, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    monkeypatch.setenv("KUBECACHEDIR", str(kubeconfig.with_name("cache")))
    real = shutil.which("kubectl")
    here = "os.execvp(sys.argv[-3], sys.argv[-3:]) if sys.argv[1] == 'exec' else "
    program("kubectl", f"{here}os.execv({real!r}, sys.argv)", monkeypatch)

    def create(kind, name, status=None, **body):
        api = "apps/v1" if kind == "DaemonSet" else "v1"
        kubectl(
            "create",
            "-f-",
            document={"apiVersion": api, "kind": kind, "metadata": {"name": name, "labels": LABELS}, **body},
        )
        if status:
            kubectl(
                "patch",
                kind,
                name,
                "--subresource=status",
                "--type=merge",
                "-p",
                json.dumps({"status": status}),
            )

    def roll_out(image, running_ids, desired=None, event=None):
        kubectl("delete", "daemonsets,pods,events", "--all", "--force", "--wait=false")
        spec = {"containers": [{"name": "sidecar", "image": "x"}, {"name": CONTAINER, "image": image}]}
        daemonset = {
            "selector": {"matchLabels": LABELS},
            "template": {"metadata": {"labels": LABELS}, "spec": spec},
        }
        create("DaemonSet", NAME, {"desiredNumberScheduled": desired or len(running_ids)}, spec=daemonset)
        for number, image_id in enumerate(running_ids):
            state = {
                "name": CONTAINER,
                "image": image,
                "imageID": image_id,
                "ready": True,
                "state": {"running": {}},
            }
            create(
                "Pod",
                f"agent-{number}",
                {"containerStatuses": [state]},
                spec={**spec, "nodeName": f"node{number}"},
            )
        if event:
            about = {"kind": "DaemonSet", "name": NAME, "namespace": "openstack"}
            create(
                "Event", "denied", involvedObject=about, reason="FailedCreate", type="Warning", message=event
            )

    return roll_out


def test_the_pods_know_the_digest_of_a_tag(deploy, repository, patchkit):
    base = push(layout("base"), f"{repository}/neutron:1")
    tag, _, digest = base.partition("@")
    project(base=base)
    deploy(tag, [f"{repository}/neutron@{digest}"] * 2)
    assert patchkit("bump-check", "daemonset:", "--json").json["base"] == base
    deploy(tag, [f"{repository}/neutron@{digest}", OURS])
    assert "do not agree" in patchkit("bump-check", f"daemonset:openstack/{NAME}", expect=2).err
    assert "not found" in patchkit("bump-check", "daemonset:other", expect=2).err


def test_our_override_is_never_taken_for_the_base(deploy, repository, patchkit):
    project(base=push(layout("base"), f"{repository}/neutron:1"))
    built = patchkit("build", "-t", f"{repository}/neutron:ours").out.strip()
    by_hand = push(layout("old", venv_layer({**PACKAGE, "pkg/conf.py": NEW})), f"{repository}/patched:1")
    for image in (built, by_hand):
        deploy(image, [image])
        assert "our override" in patchkit("bump-check", "daemonset:", "--write", expect=2).err
        assert Path("patches/fix.patch").exists()


@pytest.fixture
def verify(patchkit):
    project({"fix.patch": FIX, "fix.check.py": "def verify_it(): return 'live'\ndef check_it(): assert 0\n"})
    python = venv({**PACKAGE, "pkg/conf.py": NEW})[0].removeprefix("python:")
    return lambda *arguments, **options: patchkit("verify", "--python", python, *arguments, **options)


def test_verify_reads_every_pod(deploy, verify):
    deploy(OURS, [OURS, OURS])
    assert "2 of 2 pods passed" in verify().out
    assert "verify_it: live" in verify("--node", "node1").out
    assert "no pod runs on node9" in verify("--node", "node9", expect=1).out
    assert "0 of 2" in verify("--image", OURS.replace("111", "222"), expect=1).out


def test_verify_tells_a_platforms_digest_from_an_old_one(deploy, verify, repository):
    image = push(layout("i", platforms={"amd64": [venv_layer()]}), f"{repository}/ours:1")
    platform = json.loads(Path("i/blobs/sha256", image[-64:]).read_text())["manifests"][0]["digest"]
    deploy(image, [f"{repository}/ours@{platform}", OURS])
    assert [pod["ok"] for pod in verify("--json", expect=1).json["pods"]] == [True, False]


def test_verify_notices_an_override_that_is_missing_or_forgotten(deploy, verify):
    other = OURS.replace("ours", "vendor")
    project(top=f'repository = "{OURS.partition(":")[0]}"')
    deploy(other, [other])
    assert "override is not deployed" in verify(expect=1).out
    project({}, top=f'repository = "{other.partition(":")[0]}"')
    assert "still names our override" in verify(expect=1).out


def test_verify_names_an_admission_denial(deploy, verify):
    deploy(
        OURS,
        [OURS],
        desired=2,
        event='Error creating: admission webhook "validate.kyverno.svc-fail" denied the request',
    )
    out = verify(expect=1).out
    assert "only 1 of 2 nodes" in out and "validate.kyverno.svc-fail" in out


@pytest.mark.parametrize(("threads", "passes"), [(2, True), (3, False)])
def test_the_pod_checks_against_real_haproxy(threads, passes):
    need("haproxy", "unshare", root=True)
    config = f"global\n  nbthread {threads}\n  maxconn 9\n  daemon\nlisten x\n  bind {os.getcwd()}/s\n"
    write("proxies", {"net.conf": config})
    source = (ROOT / "patches/haproxy-nbthread-2.check.py").read_text()
    script = f"""{source}
PROXY_CONFIGS = "proxies"
subprocess.run(["haproxy", "-q", "-f", "proxies/net.conf"], check=True)
time.sleep(0.5)
for check in (verify_every_proxy_config, verify_every_haproxy_process):
    try:
        print(check())
    except AssertionError as error:
        print(error)
"""
    # Like a pod, it sees only its own processes, and they end with it.
    lines = sh("unshare", "--pid", "--fork", "--mount-proc", sys.executable, "-c", script).splitlines()
    assert lines == ["1 found"] * 2 if passes else "nbthread 3" in lines[0] and "3 threads" in lines[1]
