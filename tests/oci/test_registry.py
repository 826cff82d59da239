import base64
import json
import os
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support import NEW, OLD, PACKAGE, diff, need, program, project, servers, sh, write
from tests.support.images import SITE, Folder, layout, pull, push, skopeo, venv_layer
from tests.support.servers import FAULTS, PASSWORD, USER, Reply, Server, forwarding_to

LOGIN = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
CONF = f"{SITE}/pkg/conf.py"


@pytest.fixture
def base(repository):
    project()
    folders = {str(path): Folder() for path in reversed(Path(CONF).parents)}
    return push(
        layout("base", {"etc/os": os.urandom(999)}, folders | venv_layer({**PACKAGE, "pkg/b.py": "a\n"})),
        f"{repository}/base:1",
    )


@pytest.fixture
def via(proxy, registry):
    return lambda name: name.replace(registry, proxy.host)


def store_login(host, path=None, **entry):
    path = Path(path or f"{os.environ['DOCKER_CONFIG']}/config.json")
    write(path.parent, {path.name: json.dumps({"auths": {host: entry or {"auth": LOGIN}}})})


def digest_of(name):
    return json.loads(skopeo("inspect", "--tls-verify=false", f"docker://{name}"))["Digest"]


def test_base_layers_are_mounted_and_a_second_run_pulls_none(base, repository, proxy, via, patchkit):
    patchkit("build", via(base), "-t", via(f"{repository}/ours:1"))
    assert len(proxy.seen("POST .*mount=")) == len(proxy.seen("PUT .*/blobs/")) == 2
    assert len(proxy.seen("GET .*/blobs/")) == 2  # the config and the top layer
    proxy.requests.clear()
    project({"edited.patch": diff("a\n", "a()\n", "pkg/b.py")})
    patchkit("build", via(base), "-t", via(f"{repository}/ours:2"))
    assert not proxy.seen("GET .*/blobs/")
    assert pull(f"{repository}/ours:2")[2][f"{SITE}/pkg/b.py"][1] == b"a()\n"


@pytest.mark.parametrize("status", [202, 401, 500])
def test_a_refused_mount_becomes_an_upload(status, base, repository, proxy, via, patchkit):
    def no_mounts(request, respond):
        if "mount=" in request.path:
            request.path = request.path.partition("?")[0]
            return respond(request) if status == 202 else Reply(status)
        return None

    proxy.fault = no_mounts
    patchkit("build", via(base), "-t", via(f"{repository}/ours:1"))
    assert len(pull(f"{repository}/ours:1")[0]["layers"]) == 3


def test_a_registry_that_answers_403_for_what_it_lacks(base, repository, proxy, via, patchkit):
    def forbid(reply):
        return Reply(403) if reply.status == 404 else reply

    proxy.spoil("(GET|HEAD) ", forbid, times=999)
    patchkit("build", via(base), "-t", via(f"{repository}/ours:1"))
    assert pull(f"{repository}/ours:1")[2][CONF][1] == NEW.encode()


def test_a_tag_that_cannot_be_read_is_never_deleted(base, repository, proxy, via, patchkit):
    proxy.spoil("GET .*/ours/manifests/|PUT .*/manifests/b", Reply(403), times=999)
    tags = ["-t", via(f"{repository}/ours:a"), "-t", via(f"{repository}/ours:b")]
    assert "403" in patchkit("build", via(base), *tags, expect=2).err
    assert proxy.seen("PUT .*/manifests/a") and not proxy.seen("DELETE")


@pytest.mark.parametrize("refusal", [400, 401, 403])
@pytest.mark.parametrize("quirk", ["one repository", "other name", "only the other name"])
def test_a_token_service_with_its_own_idea_of_scopes(quirk, refusal, base, repository, proxy, via, patchkit):
    def with_tokens(request, respond):
        address = urlsplit(request.path)
        query = parse_qs(address.query)
        if address.path == "/token":
            scopes = query["scope"]
            is_refused = {
                "one repository": len(scopes) > 1,
                "only the other name": not all(":inner/" in scope for scope in scopes),
            }.get(quirk)
            token = json.dumps({"token": "|".join(scopes)}).encode()
            return Reply(refusal) if is_refused else Reply(body=token)
        prefix = "" if quirk == "one repository" else "inner/"
        path = "/".join(address.path.split("/")[2:4])
        actions = "pull" if request.method in ("GET", "HEAD") else "pull,push"
        needed = [f"repository:{prefix}{path}:{actions}"]
        needed += [f"repository:{prefix}{donor}:pull" for donor in query.get("from", ())]
        if all(scope in request.headers.get("Authorization", "") for scope in needed):
            return None
        challenge = f'Bearer realm="http://{proxy.host}/token",scope="{" ".join(needed)}"'
        return Reply(401, headers={"WWW-Authenticate": challenge})

    proxy.fault = with_tokens
    patchkit("build", via(base), "-t", via(f"{repository}/ours:1"))
    assert pull(f"{repository}/ours:1")[2][CONF][1] == NEW.encode()
    assert len(proxy.seen("PUT .*/blobs/")) == (4 if quirk == "one repository" else 2)


@pytest.mark.parametrize("stored", ["docker", "podman", "helper"])
def test_a_copy_into_a_second_registry_with_basic_auth(stored, base, tmp_path, patchkit, monkeypatch):
    with servers.registry(tmp_path / "second", auth=True) as host:
        assert "podman login" in patchkit("build", base, "-t", f"{host}/ours:1", expect=2).err
        if stored == "helper":
            answer = {"Username": USER, "Secret": PASSWORD}
            program(
                "docker-credential-x",
                f"assert sys.stdin.read() == {host!r}\nprint(json.dumps({answer}))",
                monkeypatch,
            )
            write(os.environ["DOCKER_CONFIG"], {"config.json": json.dumps({"credHelpers": {host: "x"}})})
        else:
            store_login(host, stored == "podman" and f"{os.environ['XDG_RUNTIME_DIR']}/containers/auth.json")
        monkeypatch.setenv(
            "NETRC", str(write(".", {"netrc": "default login wrong password wrong"}) / "netrc")
        )
        patchkit("build", base, "-t", f"{host}/ours:1")
        assert pull(f"{host}/ours:1", "amd64", f"--src-creds={USER}:{PASSWORD}")[2][CONF][1] == NEW.encode()


def test_a_private_ca(base, tmp_path, patchkit, monkeypatch):
    need("openssl")
    subject = ("-subj", "/CN=tests", "-addext", "subjectAltName=IP:127.0.0.1")
    sh(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-keyout",
        "key",
        "-out",
        "ca.crt",
        *subject,
    )
    with servers.registry(
        tmp_path / "tls", tls={"certificate": str(tmp_path / "ca.crt"), "key": str(tmp_path / "key")}
    ) as host:
        assert "REQUESTS_CA_BUNDLE" in patchkit("build", base, "-t", f"{host}/ours:1", expect=2).err
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", "ca.crt")
        patchkit("build", base, "-t", f"{host}/ours:1")
        assert CONF in pull(f"{host}/ours:1")[2]


def test_a_token_that_expires_mid_push_is_renewed(base, repository, proxy, patchkit):
    issued = []

    def with_tokens(request, respond):
        if request.path.startswith("/token"):
            assert request.headers["Authorization"] == f"Basic {LOGIN}" and "push" in request.path
            issued.append(f"token-{len(issued)}")
            return Reply(body=json.dumps({"token": issued[-1]}).encode())
        if request.method == "PUT" and len(issued) == 1:
            issued.append("not yet asked for")
        if not issued or request.headers.get("Authorization") != f"Bearer {issued[-1]}":
            return Reply(
                401, headers={"WWW-Authenticate": f'Bearer realm="http://{proxy.host}/token",service="x"'}
            )
        return None

    proxy.fault = with_tokens
    store_login(proxy.host)
    path = repository.partition("/")[2]
    patchkit("build", base, "-t", f"{proxy.host}/{path}/ours:1")
    assert len(issued) >= 3 and pull(f"{repository}/ours:1")[2][CONF][1] == NEW.encode()


@pytest.mark.parametrize("challenges", [False, True])
def test_a_redirect_to_another_port_gets_no_credentials(challenges, base, registry, proxy, via, patchkit):
    store_login(proxy.host)
    with Server(forwarding_to(registry)) as storage:

        def redirect(request, respond):
            if request.headers.get("Authorization") != f"Basic {LOGIN}":
                return Reply(401, headers={"WWW-Authenticate": 'Basic realm="x"'})
            if "/blobs/" in request.path:
                return Reply(
                    307, headers={"Location": f"http://{storage.host}{request.path}?signature={PASSWORD}"}
                )
            return None

        proxy.fault = redirect
        challenge = {"WWW-Authenticate": f'Bearer realm="http://{storage.host}/token"'}
        storage.spoil("blobs", Reply(401, headers=challenge), times=99 * challenges)
        run = patchkit("overlay", via(base), "-o", "out", expect=2 * challenges)
    assert storage.requests and not any("Authorization" in request.headers for request in storage.requests)
    assert PASSWORD not in run.out + run.err


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("what", ["manifest", "config", "layer"])
def test_a_fault_in_a_pull_is_retried_or_reported(
    fault, what, base, repository, proxy, via, patchkit, monkeypatch
):
    monkeypatch.setenv("PATCHKIT_TIMEOUT", "0.4")
    manifest = pull(f"{repository}/base:1")[0]
    digests = {
        "manifest": base[-64:],
        "config": manifest["config"]["digest"],
        "layer": manifest["layers"][-1]["digest"],
    }
    proxy.spoil(f"GET .*{digests[what]}", FAULTS[fault], times=5)
    patchkit("overlay", via(base), "-o", "out", expect=2)
    assert not Path("out").exists()
    patchkit("overlay", via(base), "-o", "out")
    assert Path("out/pkg/conf.py").read_text() == NEW


@pytest.mark.parametrize(
    "step", ["HEAD", "POST", "PUT .*/blobs/", "PUT .*/manifests/sha", "PUT .*/manifests/b"]
)
def test_a_failed_push_moves_no_tag(step, base, repository, proxy, via, patchkit):
    tags = ["-t", via(f"{repository}/ours:a"), "-t", via(f"{repository}/ours:b")]
    before = patchkit("build", via(base), *tags, "--json").json["image"].partition("@")[2]
    project({"other.patch": diff(OLD, OLD.replace("1024", "9"))})
    proxy.spoil(step, Reply(500), times=999)
    patchkit("build", via(base), *tags, "-t", "oci-archive:also.tar", expect=2)
    assert digest_of(f"{repository}/ours:a") == digest_of(f"{repository}/ours:b") == before
    assert not Path("also.tar").exists()
    proxy.spoil(step, Reply(503), times=2)
    after = patchkit("build", via(base), *tags, "--json").json["image"].partition("@")[2]
    assert digest_of(f"{repository}/ours:b") == after != before


def test_a_damaged_cache_gives_the_same_image(base, patchkit):
    first = patchkit("build", base, "-t", "oci:one:x").out
    for path in Path(os.environ["XDG_CACHE_HOME"]).glob("*/*/*"):
        path.write_bytes(path.read_bytes()[:-1] + b"?")
    assert patchkit("build", base, "-t", "oci:two:x").out == first.replace("one", "two")
    assert pull("oci:two:x")[2][CONF][1] == NEW.encode()


@pytest.mark.parametrize("announced", ["sha256:" + "0" * 64, "nonsense"])
def test_a_tags_manifest_must_have_the_digest_sent_with_it(announced, base, repository, proxy, via, patchkit):
    def misname(reply):
        return Reply(reply.status, reply.body, {**reply.headers, "Docker-Content-Digest": announced})

    patchkit("build", via(base), "-t", via(f"{repository}/ours:1"))
    proxy.spoil("GET .*/manifests/1", misname, times=99)
    assert "digest" in patchkit("overlay", via(f"{repository}/base:1"), "-o", "out", expect=2).err
    assert "digest" in patchkit("build", via(base), "-t", via(f"{repository}/ours:1"), expect=2).err
