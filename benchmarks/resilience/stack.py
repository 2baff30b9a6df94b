"""A local deployment: database, broker, object storage, beat, workers and web nodes."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import boto3
import django
import httpx
import psycopg
from django.core.management import call_command

from benchmarks.common.processes import get_free_port, is_port_listening, wait_until
from catalog.demo.processes import ChildProcess

# Rate limiting is enabled, with limits high enough for all users to share one IP address.
RATE_LIMITS = {"requests": "999999/min", "encoder": "999999/min"}


class WebNode(ChildProcess):
    def __init__(self, log_path: Path, env: dict[str, str], worker_count: int) -> None:
        address = f"127.0.0.1:{get_free_port()}"
        self.api_url = f"http://{address}/search/api/v1/"
        options = ["-c", "python:catalog.gunicorn", "-b", address, "-w", worker_count]
        super().__init__([sys.executable, "-m", "gunicorn", *options], log_path, env)

    def wait_until_ready(self) -> None:
        wait_until(self._request_search, "the web node responds").raise_for_status()

    def _request_search(self) -> httpx.Response | None:
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.api_url}search/", timeout=120, trust_env=False)
        return None


class ServiceStack(ExitStack):
    """Each worker and web node has a separate data directory, unless `use_sqlite` is set."""

    def __init__(self, directory: Path, *, use_sqlite: bool) -> None:
        super().__init__()
        self.directory, self.use_sqlite = directory, use_sqlite

    def start_servers(self) -> None:
        env = {
            "DJANGO_SETTINGS_MODULE": "benchmarks.resilience.settings",
            "SHOP_SECRET_KEY": os.urandom(32).hex(),
            "SHOP_DATA": str(self.directory / "staff"),
            "SHOP_URL": "",
            "SHOPSEARCH": "{}",
            "DATABASE_URL": "",
            "BENCHMARK_S3_URL": "",
            "CELERY_BROKER_URL": f"sqla+sqlite:///{self.directory}/broker.sqlite3",
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_PROXY": "127.0.0.1",
        }
        if not self.use_sqlite:
            env["DATABASE_URL"] = self._start_database()
            env["CELERY_BROKER_URL"] = self._start_broker()
            env["BENCHMARK_S3_URL"] = self._start_object_storage()
        os.environ.update(env)
        django.setup()
        call_command("migrate", verbosity=0)

    def start_worker(self, name: str, *options: str, **settings: Any) -> ChildProcess:
        command = [sys.executable, "-m", "celery", "-A", "catalog", "worker", "-l", "info"]
        command += ["-n", name, "-c", "1", *options]
        env = self._build_env(name, settings)
        return self.enter_context(ChildProcess(command, self.directory / f"{name}.log", env))

    def start_beat(self) -> None:
        command = [sys.executable, "-m", "celery", "-A", "catalog", "beat"]
        self.enter_context(
            ChildProcess(command, self.directory / "beat.log", self._build_env("beat", {}))
        )

    def start_web_node(self, name: str, worker_count: int = 1, **settings: Any) -> WebNode:
        env = self._build_env(name, settings)
        return self.enter_context(WebNode(self.directory / f"{name}.log", env, worker_count))

    def start_command(self, name: str, *arguments: str, **settings: Any) -> subprocess.Popen[str]:
        command = [sys.executable, "-m", "django", *arguments]
        env = self._build_env(name, settings)
        process = subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.callback(process.kill)
        return process

    def is_database_ready(self) -> bool:
        with suppress(psycopg.OperationalError), psycopg.connect(self._database_url):
            return True
        return False

    def _build_env(self, name: str, settings: dict[str, Any]) -> dict[str, str]:
        return os.environ | {
            "SHOP_DATA": str(self.directory / ("staff" if self.use_sqlite else name)),
            "SHOPSEARCH": json.dumps({"RATE_LIMITS": RATE_LIMITS, **settings}),
        }

    def _start_database(self) -> str:
        debian_paths = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
        path = os.pathsep.join([os.environ["PATH"], *map(str, debian_paths)])
        initdb, postgres = (_find_executable(name, path) for name in ("initdb", "postgres"))
        data_path, port = self.directory / "postgres", get_free_port()
        data_path.mkdir()
        user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL does not run as root.
        if user:
            self.directory.chmod(0o755)
            shutil.chown(data_path, user)
        options = [f"--pgdata={data_path}", "-U", "benchmark", "-A", "trust", "-EUTF8", "--no-sync"]
        subprocess.run([initdb, *options], user=user, cwd="/", check=True, capture_output=True)
        command = [postgres, "-D", data_path, "-p", port, "-h", "127.0.0.1", "-k", data_path]
        # SIGQUIT stops PostgreSQL without a checkpoint, which forces crash recovery.
        self.database = self.enter_context(
            ChildProcess(
                command, self.directory / "postgres.log", user=user, stop_signal=signal.SIGQUIT
            )
        )
        self._database_url = f"postgres://benchmark@127.0.0.1:{port}/postgres"
        wait_until(self.is_database_ready, "PostgreSQL starts")
        return self._database_url

    def _start_broker(self) -> str:
        port = get_free_port()
        options = ["--port", port, "--bind", "127.0.0.1", "--save", "", "--dir", self.directory]
        command = [_find_executable("redis-server"), *options]
        self.broker = self.enter_context(ChildProcess(command, self.directory / "redis.log"))
        wait_until(lambda: is_port_listening(port), "Redis starts")
        return f"redis://127.0.0.1:{port}/0"

    def _start_object_storage(self) -> str:
        port = get_free_port()
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
        self.enter_context(ChildProcess(command, self.directory / "s3.log"))
        wait_until(lambda: is_port_listening(port), "the S3 server starts")
        url = f"http://127.0.0.1:{port}"
        credentials = {"aws_access_key_id": "benchmark", "aws_secret_access_key": "benchmark"}
        client = boto3.client("s3", "us-east-1", endpoint_url=url, **credentials)
        for bucket in ("media", "private"):
            client.create_bucket(Bucket=bucket)
        return url


def _find_executable(name: str, path: str | None = None) -> str:
    if executable := shutil.which(name, path=path):
        return executable
    raise SystemExit(
        f"This benchmark requires {name}. On Debian: apt install postgresql redis-server"
    )
