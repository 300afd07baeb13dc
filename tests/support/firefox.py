"""The system's Firefox, driven over its own Marionette protocol, with no way off the machine.

Playwright needs commands that Firefox's extended-support releases lack.
"""

import json
import shutil
import socket
from contextlib import contextmanager

from support.processes import free_port, listening, running, wait_for

_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
    "browser.download.folderList": 2,
}


class Firefox:
    """A message is JSON behind its length and a colon."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.call("NewSession")

    def call(self, command, **parameters):
        """Send a WebDriver command, and give its value."""
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, answer = self._receive()
        assert not error, error["message"]
        return answer.get("value")

    def evaluate(self, expression):
        return self.call("ExecuteScript", script=f"return {expression}")

    def click(self, selector):
        (element,) = self.call("FindElement", using="css selector", value=selector).values()
        self.call("ElementClick", id=element)

    def type(self, keys):
        strokes = [{"type": way, "value": key} for key in keys for way in ("keyDown", "keyUp")]
        self.call("PerformActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])

    def _receive(self):
        digits = b""
        while (byte := self._stream.read(1)).isdigit():
            digits += byte
        return json.loads(self._stream.read(int(digits)))


@contextmanager
def firefox(folder):
    """A headless Firefox whose profile lies in `folder`, and which saves downloads there."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "Firefox is not on the PATH: run scripts/setup-servers"
    port, profile = free_port(), folder / "firefox"
    profile.mkdir()
    preferences = _PREFERENCES | {"marionette.port": port, "browser.download.dir": str(folder)}
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with running(
        command, profile / "log", {"HOME": str(profile), "MOZ_CRASHREPORTER_DISABLE": "1"}
    ):
        wait_for(lambda: listening(port), what="Firefox")
        with socket.create_connection(("127.0.0.1", port), 120) as link, link.makefile("rwb") as to:
            yield Firefox(to)
