"""A real API server. There is no kubelet, so the tests play its part and the controllers'."""

import json
import subprocess
from contextlib import contextmanager

from . import need, sh, write
from .servers import free_port, running, wait_until

HASH = "5c6d7f8b9"


@contextmanager
def api_server(folder):
    """Yields the path of its kubeconfig."""
    need("kubectl", "kube-apiserver", "etcd", "openssl")
    write(folder, {"tokens": "tests,admin,1,system:masters\n"})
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


def workload(kind, name, containers, init=None, running_ids=(None,), desired=None):
    """A workload and its pods. `containers` and `init` map names to images. None is the image's own ID."""

    def rows(images):
        return [{"name": each, "image": image} for each, image in (images or {}).items()]

    def statuses(images, state, image_id):
        return [
            {**row, "imageID": image_id or row["image"], "ready": True, "state": {state: {}}}
            for row in rows(images)
        ]

    labels = {"application": name.partition("-")[0], "component": name.partition("-")[2]}
    spec = {"containers": rows(containers), "initContainers": rows(init)}
    body = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}}
    top = {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": body}
    desired = desired or len(running_ids)
    if kind == "DaemonSet":
        top["status"] = {"desiredNumberScheduled": desired}
    else:
        body["replicas"] = desired
    owner = (
        {"kind": "ReplicaSet", "name": f"{name}-{HASH}"}
        if kind == "Deployment"
        else {"kind": kind, "name": name}
    )
    metadata = {"labels": labels, "ownerReferences": [{"apiVersion": "apps/v1", "uid": "1", **owner}]}
    return [top] + [
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": f"{name}-{number}", **metadata},
            "spec": {**spec, "nodeName": f"node{number}"},
            "status": {
                "containerStatuses": statuses(containers, "running", image_id),
                "initContainerStatuses": statuses(init, "terminated", image_id),
            },
        }
        for number, image_id in enumerate(running_ids)
    ]


def refusal(kind, name, message):
    about = {"kind": kind, "name": name, "namespace": "openstack"}
    event = {"involvedObject": about, "reason": "FailedCreate", "type": "Warning", "message": message}
    return [{"apiVersion": "v1", "kind": "Event", "metadata": {"name": name}, **event}]


def show(*groups):
    """Make these resources all that the namespace holds."""
    resources = [each for group in groups for each in group]
    specs = [{key: value for key, value in each.items() if key != "status"} for each in resources]
    kubectl("delete", "daemonsets,deployments,statefulsets,pods,events", "--all", "--force", "--wait=false")
    kubectl("create", "-f-", document={"apiVersion": "v1", "kind": "List", "items": specs})
    for each in resources:
        if "status" in each:
            patch = json.dumps({"status": each["status"]})
            kubectl(
                "patch",
                each["kind"],
                each["metadata"]["name"],
                "--subresource=status",
                "--type=merge",
                "-p",
                patch,
            )
