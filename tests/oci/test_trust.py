import shutil
import ssl
from pathlib import Path

import certifi
import pytest

from neutron_patchkit.errors import PatchkitError
from neutron_patchkit.net import http, tls
from tests.support import need, project, sh, write
from tests.support.images import layout, push
from tests.support.servers import Reply, Server, forwarding_to


@pytest.fixture(autouse=True)
def no_extra_cas(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"):
        monkeypatch.delenv(name, raising=False)


def signed_by(ca):
    """Make `ca`.crt as Harbor's manual does, with no key usage. Returns a server's context."""
    need("openssl")
    key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    write(".", {"v3.ext": "subjectAltName=IP:127.0.0.1\n"})
    for command in (
        f"req -x509 -new {key} -sha512 -subj /CN={ca} -keyout ca.key -out {ca}.crt",
        f"req -new {key} -subj /CN=server -keyout server.key -out server.csr",
        f"x509 -req -extfile v3.ext -CA {ca}.crt -CAkey ca.key -set_serial 1 -in server.csr -out server.pem",
    ):
        sh("openssl", *command.split())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("server.pem", "server.key")
    return context


@pytest.mark.parametrize("place", ["REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "certs.d", "certifi", "system"])
def test_a_registry_and_its_storage_have_different_cas(place, registry, repository, patchkit, monkeypatch):
    project()
    base = push(layout("base"), f"{repository}/base:1")
    respond = forwarding_to(registry)
    with Server(respond, signed_by("private")) as front, Server(respond, signed_by("storage")) as storage:
        front.fault = lambda request, respond: (
            Reply(307, headers={"Location": f"https://{storage.host}{request.path}"})
            if "/blobs/" in request.path
            else None
        )
        certs = Path(".config/containers/certs.d", front.host)
        certs.mkdir(parents=True)
        shutil.copy("private.crt", certs)
        overlay = ("overlay", base.replace(registry, front.host), "-o", "out")
        assert "beside the public ones" in patchkit(*overlay, expect=2).err
        monkeypatch.setenv("CURL_CA_BUNDLE", "private.crt")
        if place == "certs.d":
            shutil.copy("storage.crt", certs)
        elif place == "certifi":
            monkeypatch.setattr(certifi, "where", lambda: "storage.crt")
        elif place == "system":
            monkeypatch.setenv("SSL_CERT_FILE", "private.crt")
            paths = ssl.get_default_verify_paths()._replace(openssl_cafile="storage.crt")
            monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
        else:
            monkeypatch.setenv(place, "storage.crt")
        patchkit(*overlay)
    assert storage.seen("GET .*/blobs/")


def test_a_trusted_ca_does_not_excuse_another_name():
    with Server(lambda request: Reply(), signed_by("private")) as server:
        session, url = http.session_for(f"https://{server.host}/", "private.crt")
        assert session.get(url).ok
        with pytest.raises(PatchkitError, match="mismatch") as caught:
            session.get(url.replace("127.0.0.1", "localhost"))
    assert not caught.value.hint


@pytest.mark.parametrize("name", ["absent", "text"])
def test_an_unusable_ca_file_is_named(name, monkeypatch):
    write(".", {"text": "no certificate"})
    monkeypatch.setenv("SSL_CERT_FILE", name)
    with pytest.raises(PatchkitError, match="cannot be used as a CA") as caught:
        tls.context_with([])
    assert "SSL_CERT_FILE" in caught.value.hint
