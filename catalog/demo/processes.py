"""Manage child processes, for the demo, the benchmarks and the tests. Django is not required."""

import signal
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import psutil

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
GRACE_SECONDS = 2


@dataclass
class ChildProcess:
    """A command whose stdout and stderr are appended to `log_path`."""

    command: Sequence[object]
    log_path: Path
    env: Mapping[str, str] | None = None
    user: str | None = None
    stop_signal: int = signal.SIGKILL
    _popen: subprocess.Popen[bytes] | None = field(default=None, init=False)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.kill()

    def start(self) -> None:
        with self.log_path.open("ab") as log_file:
            self._popen = subprocess.Popen(  # noqa: S603
                [str(argument) for argument in self.command],
                stdin=subprocess.DEVNULL,
                stdout=log_file,
                stderr=log_file,
                env=self.env,
                user=self.user,
                cwd="/" if self.user else REPOSITORY_ROOT,
            )

    def kill(self) -> None:
        """Send `stop_signal` to the process and its descendants, and wait for the process."""
        if self._popen and self.is_running:
            _send_signal(self.get_process_tree(), self.stop_signal)
            self._popen.wait()

    @property
    def is_running(self) -> bool:
        return self._popen is not None and self._popen.poll() is None

    def get_process_tree(self) -> list[psutil.Process]:
        """Return the process, followed by its descendants."""
        assert self._popen
        root = psutil.Process(self._popen.pid)
        return [root, *root.children(recursive=True)]

    def read_log(self) -> str:
        return self.log_path.read_text(errors="replace")


def stop_descendants() -> None:
    """Send SIGTERM to this process's descendants, and SIGKILL after `GRACE_SECONDS`."""
    processes = psutil.Process().children(recursive=True)
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        _send_signal(processes, signal_number)
        _, processes = psutil.wait_procs(processes, GRACE_SECONDS)


def _send_signal(processes: Iterable[psutil.Process], signal_number: int) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal_number)
