"""Seed and index the example shop, then run gunicorn and two Celery workers until interrupted."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError, call_command
from django.urls import reverse
from filelock import FileLock, Timeout

from catalog.celery import app
from catalog.demo.download import download_encoder
from catalog.demo.processes import STOP_SIGNALS, ChildProcess, stop_descendants
from catalog.demo.seed import ADMIN_USERNAME, ensure_admin_user, seed_database
from shopsearch.core.encoder import DEFAULT_ENCODER

HOST = "127.0.0.1"


def run_demo(catalog_path: Path | None, import_options: list[str], port: int) -> None:
    try:
        lock = FileLock(settings.SHOP_DATA / "demo.lock", timeout=0).acquire()
    except Timeout as error:
        raise CommandError(f"A demo is already running in {settings.SHOP_DATA}.") from error
    _check_port(port)
    with lock:
        try:
            _prepare_shop(catalog_path, import_options)
            _serve_shop(port)
        finally:
            for signal_number in STOP_SIGNALS:  # A second Ctrl-C must not interrupt the cleanup.
                signal.signal(signal_number, signal.SIG_IGN)
            stop_descendants()


def _check_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise CommandError(
            f"Port {port} is in use or not allowed. Choose another, as in: make demo PORT=8001"
        ) from error


def _prepare_shop(catalog_path: Path | None, import_options: list[str]) -> None:
    call_command("migrate", verbosity=0)
    has_imported = seed_database(catalog_path, import_options)
    if settings.SHOPSEARCH.get("ENCODER", DEFAULT_ENCODER) == DEFAULT_ENCODER:
        download_encoder()
    if has_imported or not _is_index_up_to_date():
        print("Indexing the products.", flush=True)
        # A subprocess releases the encoder's memory when it exits.
        command = [sys.executable, str(settings.BASE_DIR / "manage.py"), "shopsearch_index"]
        if subprocess.run(command, check=False).returncode:  # noqa: S603
            raise CommandError("Indexing failed. The next start resumes it.")


def _is_index_up_to_date() -> bool:
    with suppress(CommandError):
        call_command("shopsearch_status", verbosity=0)
        return True
    return False


def _serve_shop(port: int) -> None:
    print("Starting the shop.", flush=True)
    gunicorn = ["gunicorn", "-c", "python:catalog.gunicorn", f"--bind={HOST}:{port}"]
    processes = [_start_module("web", gunicorn, niceness=0)]
    password = ensure_admin_user()
    while not _is_server_ready(port):
        _check_processes(processes)
        time.sleep(0.1)

    # Edits have a dedicated worker. Image encoding and training run at the lowest CPU priority.
    worker = ["celery", "-A", "catalog", "worker", "--pool=solo", "--loglevel=INFO"]
    processes += [
        _start_module("worker", [*worker, "--hostname=edits", "--beat"], niceness=5),
        _start_module("heavy-worker", [*worker, "--hostname=heavy", "--queues=heavy"], niceness=19),
    ]
    app.send_task("shopsearch.reconcile")  # Dispatches pending jobs before beat's first interval.

    base_url = f"http://{HOST}:{port}"
    print(
        f"\n  Shop    {base_url}/"
        f"\n  Search  {base_url}{reverse('shopsearch:search')}"
        f"\n  Admin   {base_url}{reverse('admin:index')}"
        f"\n          username: {ADMIN_USERNAME}   password: {password or '(the one you chose)'}"
        f"\n  Files   {settings.SHOP_DATA}"
        "\n\nSearch works now, and improves as training finishes in the background."
        "\nPress Ctrl-C to stop.",
        flush=True,
    )
    while True:
        time.sleep(1)
        _check_processes(processes)


def _start_module(name: str, arguments: list[str], niceness: int) -> ChildProcess:
    """Run `python -m ARGUMENTS`, with its output in a new `NAME.log`."""
    process = ChildProcess(
        ["nice", "-n", niceness, sys.executable, "-m", *arguments],
        settings.SHOP_DATA / f"{name}.log",
        # Spin-waiting OpenMP threads would take CPU time from requests.
        {**os.environ, "OMP_WAIT_POLICY": "passive"},
    )
    process.log_path.unlink(missing_ok=True)
    process.start()
    return process


def _check_processes(processes: list[ChildProcess]) -> None:
    for process in processes:
        if not process.is_running:
            log_tail, path = "\n".join(process.read_log().splitlines()[-15:]), process.log_path
            raise CommandError(f"{log_tail}\nThe {path.stem} process exited. See {path}.")


def _is_server_ready(port: int) -> bool:
    connection = HTTPConnection(HOST, port, timeout=60)
    with closing(connection), suppress(OSError, HTTPException):
        connection.request("GET", f"{reverse('shopsearch:search')}?q=new")
        return bool(connection.getresponse().read())
    return False
