"""Check that a wheel contains exactly the files of the shopsearch package. Run by .ci/wheel."""

import subprocess
import sys
from zipfile import ZipFile


def check_wheel(wheel_path):
    names = {name for name in ZipFile(wheel_path).namelist() if ".dist-info/" not in name}
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "shopsearch"]
    expected = set(subprocess.check_output(command, text=True).splitlines())
    assert not names - expected, f"Unexpected files: {sorted(names - expected)}"
    assert not expected - names, f"Missing files: {sorted(expected - names)}"
    for directory, suffix in [
        ("templates/shopsearch", ".html"),
        ("templates/admin", ".html"),
        ("contrib/oscar/templates", ".html"),
        ("static", ".js"),
        ("static", ".css"),
        ("locale", ".mo"),
        ("migrations", "_initial.py"),
    ]:
        prefix = f"shopsearch/{directory}/"
        matches = [name for name in names if name.startswith(prefix) and name.endswith(suffix)]
        assert matches, f"The wheel has no *{suffix} in {prefix}"
    print(f"The wheel contains the expected {len(names)} files.")


if __name__ == "__main__":
    check_wheel(sys.argv[1])
