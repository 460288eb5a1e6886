"""An agent's interactive screen, under a tmux of its own."""

import contextlib
import subprocess
import time


class Screen:
    def __init__(self, user):
        self.user = user

    def tmux(self, *words, check=True):
        command = ["tmux", "-S", self.user.home / "tmux", *words]
        return subprocess.run(command, env=self.user.env, capture_output=True, text=True, check=check).stdout

    def text(self):
        return self.tmux("capture-pane", "-p")

    def wait_for(self, words):
        deadline = time.monotonic() + 30
        while words not in (text := self.text()):
            assert time.monotonic() < deadline, f"{words!r} is not in:\n{text}"
            time.sleep(0.1)
        return text

    def press(self, *keys):
        for key in keys:
            # Keys that come faster are taken for a paste.
            time.sleep(0.4)
            self.tmux("send-keys", key)


@contextlib.contextmanager
def screen(user, project, command):
    shown = Screen(user)
    shown.tmux("new-session", "-d", "-x", "120", "-y", "50", "-c", project, *command)
    try:
        yield shown
    finally:
        shown.tmux("kill-server", check=False)
