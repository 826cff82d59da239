"""A systemctl whose units are files: `units/NAME` holds the state and the start time."""

import time
from pathlib import Path

from tests.support import program, write

_SOURCE = """
import time
os.chdir({folder!r})
verb, names = sys.argv[1], sys.argv[sys.argv.index("--") + 1:]
for name in names:
    if not os.path.exists(name):
        print("LoadState=not-found\\nActiveState=inactive")
        sys.exit(0 if verb == "show" else f"Unit {{name}} not found.")
    if verb == "restart":
        open("restarts", "a").write(name + "\\n")
        state = "failed" if os.path.exists("crashing") else "active"
        open(name, "w").write(f"{{state}} {{time.monotonic_ns() // 1000}}")
    state, start = open(name).read().split()
    pid = time.monotonic_ns() if os.path.exists("looping") else start
    print(f"ActiveState={{state}}\\nMainPID={{pid}}\\nInactiveExitTimestampMonotonic={{start}}")
"""


class Systemd:
    def __init__(self, monkeypatch, states):
        self.folder = write("units", {"restarts": ""}).absolute()
        program("systemctl", _SOURCE.format(folder=str(self.folder)), monkeypatch)
        for name, state in states.items():
            self.set(name, state)

    def set(self, name, state):
        write(self.folder, {name: f"{state} {time.monotonic_ns() // 1000}"})

    def restarts(self):
        return Path(self.folder, "restarts").read_text().split()
