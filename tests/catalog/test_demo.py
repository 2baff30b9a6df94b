import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx
import psutil
import pytest
from django.conf import settings

from benchmarks.common.processes import get_free_port, wait_until
from catalog.demo.__main__ import get_data_directory


@pytest.fixture
def environment(tmp_path):
    variables = {k: v for k, v in os.environ.items() if k != "DJANGO_SETTINGS_MODULE"}
    return {**variables, "SHOP_DATA": str(tmp_path / "shop")}


@contextmanager
def start_demo(environment, catalog_path, port):
    command = [sys.executable, "-m", "catalog.demo", f"--catalog={catalog_path}", f"--port={port}"]
    with subprocess.Popen(
        command,
        env=environment,
        cwd=settings.BASE_DIR,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def test_demo_serves_a_catalog_indexes_edits_and_stops(environment, write_file, encode_image):
    write_file(encode_image("red"), "red.jpg")
    write_file(encode_image("blue"), "blue.jpg")
    catalog_path = write_file(
        "id,title,price,image\na,Red boot,5 €,red.jpg\nb,Blue boot,6 €,blue.jpg\n"
    )
    port = get_free_port()

    with (
        start_demo(environment, catalog_path, port) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
    ):
        output = ""
        while "Ctrl-C" not in output:
            line = process.stdout.readline()
            assert line, output
            output += line

        def search_products(query):
            return client.get("/search/api/v1/search/", params={"q": query}).json()["results"]

        def submit_form(path, **form):
            client.get(path)
            return client.post(
                path, data={**form, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
            )

        assert search_products("blue")[0]["price"]["text"] == "€6.00"
        assert client.get("/static/shop/frame.css").status_code == 200
        password = re.search(r"password: (\S+)", output)[1]
        assert submit_form("/admin/login/", username="admin", password=password).is_redirect
        formset = {"photos-TOTAL_FORMS": 0, "photos-INITIAL_FORMS": 0}
        fields = {"id": "c", "title": "Clog", "currency": "EUR", "is_public": "on", "facets": "{}"}
        assert submit_form("/admin/catalog/product/add/", **fields, **formset).is_redirect
        wait_until(
            lambda: search_products("clog")[0]["id"] == "c",
            "the edit is served",
            interval_seconds=0.2,
        )

        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
        assert "Traceback" not in process.stdout.read()
        assert not psutil.wait_procs(children, 10)[1]


def test_port_in_use_is_reported_before_any_work(environment, write_file):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        start_demo(
            environment, write_file("id,title\na,A\n"), listener.getsockname()[1]
        ) as process,
    ):
        assert process.stdout.read().startswith("Port ")
        assert process.wait() == 1


def test_each_catalog_has_its_own_directory_unless_shop_data_is_set(monkeypatch, tmp_path):
    paths = [None, tmp_path / "a" / "products.csv", tmp_path / "b" / "products.csv"]
    monkeypatch.delenv("SHOP_DATA")
    assert len(set(map(get_data_directory, paths))) == 3
    monkeypatch.setenv("SHOP_DATA", str(tmp_path))
    assert set(map(get_data_directory, paths)) == {tmp_path}


def test_deployment_checks_pass_with_an_https_shop_url(environment):
    command = [sys.executable, "manage.py", "check", "--deploy", "--fail-level=WARNING"]
    result = subprocess.run(
        command,
        env={**environment, "SHOP_URL": "https://shop.example.com"},
        cwd=settings.BASE_DIR,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
