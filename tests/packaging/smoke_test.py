"""Create a Django project in the working directory, apply docs/install.md, and run searches.

Run by .ci/wheel in an environment with only shopsearch and its dependencies, so this file
imports only the standard library.
"""

import json
import re
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlencode, urljoin
from urllib.request import ProxyHandler, Request, build_opener

MODELS_SOURCE = """
class Product(models.Model):
    name = models.CharField(max_length=200)
    photo = models.ImageField(upload_to="photos")
    is_public = models.BooleanField(default=True)
"""
SEED_SCRIPT = """
from pathlib import Path
from django.core.files import File
for index, path in enumerate(sorted(Path({directory!r}).iterdir())):
    photo = File(path.open("rb"), path.name)
    Product.objects.create(name=path.stem, photo=photo, is_public=index > 0)
"""
# Importing every module detects undeclared dependencies of lazily loaded code.
IMPORT_SCRIPT = """
import importlib, pathlib, shopsearch
root = pathlib.Path(shopsearch.__file__).parent
assert "site-packages" in root.parts, root
for path in root.rglob("*.py"):
    parts = path.relative_to(root.parent).with_suffix("").parts
    if "oscar" not in parts:
        importlib.import_module(".".join(parts).removesuffix(".__init__"))
"""
ADMIN_SCRIPT = """
from django.test import Client
import re
client = Client(headers={"Host": "localhost"})
client.force_login(User.objects.create_superuser("owner"))
pages = set(re.findall(r'href="(/admin/shopsearch/[^"]+)"', client.get("/admin/").text))
assert len(pages) > 5, pages
for page in pages:
    assert client.get(page, follow=True).status_code == 200, page
"""


def run_manage(*arguments):
    subprocess.run(["python", "manage.py", *arguments], check=True)


def append_text(path, text):
    with Path(path).open("a") as file:
        file.write(f"\n{text}\n")


def start_project(image_directory):
    subprocess.run(["django-admin", "startproject", "mysite", "."], check=True)
    run_manage("startapp", "store")
    append_text("store/models.py", MODELS_SOURCE)
    append_text(
        "mysite/settings.py", 'INSTALLED_APPS += ["store"]\nMEDIA_ROOT = BASE_DIR / "media"'
    )
    run_manage("makemigrations", "-v0")
    run_manage("migrate", "-v0")
    run_manage("shell", "-v0", "-c", SEED_SCRIPT.format(directory=str(image_directory)))


def apply_manual(manual):
    """Execute the manual's numbered steps, except installation and `runserver`."""
    steps = "".join(part for part in manual.split("\n## ") if part[0].isdigit())
    for language, code in re.findall(r"```(\w+)\n(.*?)```", steps, re.DOTALL):
        if language == "sh":
            for tokens in (shlex.split(line, comments=True) for line in code.splitlines()):
                if tokens[:2] == ["python", "manage.py"] and "runserver" not in tokens:
                    run_manage(*tokens[2:])
        elif files := re.findall(r"^# (\w+\.py).*\n((?:(?!# \w+\.py).*\n)*)", code, re.MULTILINE):
            for name, lines in files:
                append_text(f"mysite/{name}", lines)
        else:
            append_text("store/product_search.py", code)


def check_search(base_url, image_directory):
    opener = build_opener(ProxyHandler({}))

    def fetch_url(path, body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        with opener.open(Request(urljoin(base_url, path), body, headers), timeout=300) as response:
            return response.read()

    hidden_path, *public_paths = sorted(image_directory.iterdir())
    state = json.loads(fetch_url(f"api/v1/search/?{urlencode({'q': public_paths[2].stem})}"))
    titles = [product["title"] for product in state["results"]]
    assert titles[0] == public_paths[2].stem, titles
    assert sorted(titles) == sorted(path.stem for path in public_paths), (titles, hidden_path)
    assert fetch_url(state["results"][0]["image"])[8:12] == b"WEBP"

    header = b'--boundary\r\nContent-Disposition: form-data; name="image"; filename="a.png"\r\n\r\n'
    upload = header + public_paths[5].read_bytes() + b"\r\n--boundary--\r\n"
    state = fetch_url(
        "api/v1/search/", upload, content_type="multipart/form-data; boundary=boundary"
    )
    assert json.loads(state)["results"][0]["title"] == public_paths[5].stem

    url = "api/v1/search/?kind=sketch"
    english, german = (json.loads(fetch_url(url, accept_language=code)) for code in ("en", "de"))
    assert english["prompt"]["text"] != german["prompt"]["text"]

    for page in ("", "api/v1/docs/"):
        assets = re.findall(r'(?:href|src)="([^":]+\.(?:css|js)[^"]*)"', fetch_url(page).decode())
        assert assets, page
        assert all(fetch_url(urljoin(page, asset)) for asset in assets)
    assert b"openapi" in fetch_url("api/v1/schema/")


def check_server(image_directory):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
    command = ["python", "manage.py", "runserver", "--noreload", f"127.0.0.1:{address[1]}"]
    with subprocess.Popen(command) as server:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if server.poll() is not None or not probe.connect_ex(address):
                        break
                time.sleep(0.2)
            check_search(f"http://127.0.0.1:{address[1]}/search/", image_directory)
        finally:
            server.terminate()


if __name__ == "__main__":
    manual_path, image_directory = map(Path, sys.argv[1:])
    start_project(image_directory)
    apply_manual(manual_path.read_text())
    run_manage("shopsearch_status")
    run_manage("shell", "-v0", "-c", IMPORT_SCRIPT + ADMIN_SCRIPT)
    check_server(image_directory)
    print("A new project found its products by text and by photo.")
