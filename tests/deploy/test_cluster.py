"""kubectl against a real API server."""

import json
import os
import sys
from pathlib import Path

import pytest

import neutron_patchkit as kit
from tests.support import FIX, NEW, PACKAGE, ROOT, need, project, sh, venv, write
from tests.support.cluster import HASH, refusal, show, workload
from tests.support.images import layout, push, venv_layer

NAME, CONTAINER = "neutron-ovn-metadata-agent-default", "neutron-ovn-metadata-agent"
OURS = "registry.example/ours/neutron:main@sha256:" + "1" * 64
BASE = "ghcr.io/vexxhost/neutron:2024.2@sha256:" + "0" * 64


@pytest.fixture
def deploy(cluster):
    def roll_out(image, running_ids, desired=None, event=None):
        agent = workload("DaemonSet", NAME, {"sidecar": "x", CONTAINER: image}, None, running_ids, desired)
        show(agent, refusal("DaemonSet", NAME, event) if event else [])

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


def test_the_series_of_one_image_can_be_verified_without_settings(deploy, verify):
    series, python = kit.load_series("patches", kit.Package("pkg")), "venv/bin/python"
    deploy(OURS, [OURS])
    for options in ({}, {"daemonset": NAME}, {"image": OURS}):
        report = kit.verify_rollout(series, python=python, **options)
        assert (report.ok, report.daemonset, report.image) == (True, f"daemonset:openstack/{NAME}", OURS)
    deploy(BASE, [BASE])
    assert "not deployed" in kit.verify_rollout(series, python=python).problems[0]


def neutron(*keys, check="def verify_it(): pass\n"):
    top = f'repository = "{OURS.partition(":")[0]}"\nkeys = {json.dumps(keys)}'
    project({"fix.patch": FIX, "fix.check.py": check}, base=BASE, top=top)


def server(main=OURS, sidecar=BASE, init=OURS, **options):
    containers = {"nginx": "nginx", "neutron-server": main, "neutron-policy-server": sidecar}
    return workload(
        "Deployment", "neutron-server", containers, {"init": "x", "ovn-neutron-init": init}, **options
    )


def test_a_workload_may_keep_the_base_only_under_a_key_that_is_not_ours(cluster, verify):
    older = "mirror.example/registry.atmosphere.dev/library/neutron:2023.2"
    show(server(), workload("StatefulSet", "neutron-l3-agent", {"neutron-l3-agent": older}))
    neutron("neutron_server", "neutron_db_sync")
    run = verify()
    assert "1 of 1 pod passed" in run.out and "run its base: neutron_l3, neutron_policy_server" in run.err
    neutron("neutron_server", "neutron_policy_server", "neutron_l3")
    problems = verify("--json", expect=1).json["problems"]
    assert [each.split()[-1] for each in problems] == ["neutron_policy_server", "neutron_l3"]


def test_an_init_container_on_the_base_and_an_image_that_runs_nowhere_fail(cluster, verify):
    show(server(init=BASE))
    neutron("neutron_server")
    assert f"deployment:openstack/neutron-server names {BASE}" in verify(expect=1).out
    show(server(BASE, init=BASE))
    neutron("neutron_sever")
    assert "no pod in the namespace openstack runs" in verify(expect=1).out


def test_a_deployment_needs_all_its_pods_and_an_evicted_one_is_none(cluster, verify):
    pods = server(running_ids=[None, None])
    pods[-1]["status"]["phase"] = "Failed"
    show(pods, refusal("ReplicaSet", f"neutron-server-{HASH}", "denied by policy"))
    neutron("neutron_server")
    out = verify(expect=1).out
    assert "only 1 of 2 pods" in out and "denied by policy" in out


def test_a_check_runs_only_where_it_applies_and_must_apply_somewhere(cluster, verify):
    show(server(), workload("DaemonSet", NAME, {CONTAINER: OURS}))
    check = "VERIFY_IN = {}\ndef verify_it(): assert 0\n".format
    neutron("neutron_server", "neutron_metadata", check=check(["*metadata-agent*"]))
    pods = verify("--json", expect=1).json["pods"]
    assert {pod["pod"]: pod["ok"] for pod in pods} == {f"{NAME}-0": False, "neutron-server-0": True}
    neutron("neutron_server", check=check(["typo"]))
    assert "verify_it ran nowhere" in verify(expect=1).out
    assert "verify_it ran nowhere" in verify("--node", "node0").err
    neutron("neutron_server", check=check("'neutron-server'"))
    assert "must be a list" in verify(expect=1).out


def test_the_cluster_never_gives_one_service_the_base_of_another(cluster, repository, patchkit):
    cinder = push(layout("base"), f"{repository}/cinder:1")
    show(
        workload("DaemonSet", NAME, {CONTAINER: BASE}),
        workload("Deployment", "cinder-api", {"cinder-api": cinder}),
    )
    for keys in ("", 'keys = ["cinder_api"]'):
        project(base=cinder.replace(":1@", ":0@"), top=keys)
        assert patchkit("bump-check", "daemonset:", "--json").json["base"] == cinder
    assert "another service" in patchkit("bump-check", f"daemonset:{NAME}", "--write", expect=2).err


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
