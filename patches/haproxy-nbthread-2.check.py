"""check_* run in the image under `patchkit smoke`. verify_* run in live agents under `patchkit verify`."""

import glob
import grp
import os
import pwd
import re
import shutil
import socket
import subprocess
import tempfile
import time

PROXY_CONFIGS = "/var/lib/neutron/ovn-metadata-proxy"
THREADS = 2
VERIFY_IN = ["*metadata-agent*"]


def assert_pinned(config, name):
    settings = [line.split("#")[0].split() for line in config.splitlines()]
    found = [" ".join(words) for words in settings if words[:1] == ["nbthread"]]
    assert found == [f"nbthread {THREADS}"], f"{name} has {found or 'no nbthread line'}"


def haproxy():
    found = shutil.which("haproxy") or shutil.which("haproxy", path="/usr/sbin:/usr/local/sbin")
    assert found, "haproxy is not installed"
    return found


def render(folder):
    """Write the config that the OVN metadata agent would, on loopback, and return its path."""
    from neutron.agent.ovn.metadata import driver
    from neutron.common import config
    from neutron.conf.agent.metadata import config as options
    from oslo_config import cfg

    config.register_common_config_options()
    cfg.CONF.register_opts(options.SHARED_OPTS)
    cfg.CONF.register_opts(getattr(options, "METADATA_HAPROXY_OPTS", []))
    cfg.CONF.register_opts(options.METADATA_RATE_LIMITING_OPTS, group=options.RATE_LIMITING_GROUP)
    cfg.CONF.set_override("state_path", folder)
    cfg.CONF.set_override("metadata_proxy_user", pwd.getpwuid(os.geteuid()).pw_name)
    cfg.CONF.set_override("metadata_proxy_group", grp.getgrgid(os.getegid()).gr_name)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    proxy = driver.MetadataDriver._get_haproxy_configurator(
        "127.0.0.1", port, cfg.CONF, network_id="smoke", pid_file=f"{folder}/pid"
    )
    text = re.sub(r"(?m)^global\n", f"global\n    stats socket {folder}/stats\n", proxy.haproxy_cfg, count=1)
    with open(f"{folder}/haproxy.cfg", "w") as stream:
        stream.write(text)
    return stream.name


def check_template_pins_the_threads():
    from neutron.common import metadata

    assert_pinned(metadata.METADATA_HAPROXY_GLOBAL, "the template")


def check_haproxy_accepts_the_config():
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([haproxy(), "-c", "-f", render(folder)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr.strip()


def check_haproxy_runs_two_threads():
    # Given two CPUs, an unpatched haproxy also starts two threads. Given one, it starts one.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.Popen(
            [haproxy(), "-db", "-f", render(folder)], stderr=subprocess.PIPE, text=True
        )
        try:
            info = show_info(f"{folder}/stats", process)
        finally:
            process.kill()
            process.wait()
    threads = re.search(r"(?m)^Nbthread: (\d+)", info)[0]
    assert threads == f"Nbthread: {THREADS}", f"haproxy reports {threads}"
    return threads


def show_info(path, process):
    """From the stats socket: /proc would count qemu's own thread too."""
    deadline = time.monotonic() + 60
    while True:
        assert process.poll() is None, f"haproxy stopped: {process.stderr.read().strip()}"
        with socket.socket(socket.AF_UNIX) as stats:
            stats.settimeout(30)
            if stats.connect_ex(path) == 0:
                stats.sendall(b"show info\n")
                return stats.makefile().read()
        assert time.monotonic() < deadline, "haproxy opened no stats socket"
        time.sleep(0.05)


def verify_every_proxy_config():
    paths = sorted(glob.glob(f"{PROXY_CONFIGS}/*.conf"))
    assert paths or not os.path.exists(PROXY_CONFIGS) or os.access(PROXY_CONFIGS, os.R_OK), "cannot list them"
    for path in paths:
        with open(path) as stream:
            assert_pinned(stream.read(), path)
    return f"{len(paths)} found"


def verify_every_haproxy_process():
    threads = {}
    for folder in glob.glob("/proc/[0-9]*"):
        try:
            with open(f"{folder}/status") as stream:
                status = stream.read()
        except (FileNotFoundError, ProcessLookupError):
            continue  # it has just ended
        if status.startswith("Name:\thaproxy\n") and "State:\tZ" not in status:
            threads[folder[6:]] = int(re.search(r"Threads:\s+(\d+)", status)[1])
    wrong = [f"process {pid} runs {count} threads" for pid, count in threads.items() if count != THREADS]
    assert not wrong, "; ".join(wrong)
    assert threads or not glob.glob(f"{PROXY_CONFIGS}/*.conf"), "there are proxy configs, but no haproxy runs"
    return f"{len(threads)} found"
