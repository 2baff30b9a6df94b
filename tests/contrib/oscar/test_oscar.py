"""Run the tests in project/ in a subprocess with Oscar's settings, and report each by name."""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.dependencies import require_dependency

PROJECT_DIRECTORY = Path(__file__).parent / "project"
TEST_IDS = [
    f"{path.stem}.{name}"
    for path in sorted(PROJECT_DIRECTORY.glob("test_*.py"))
    for name in re.findall(r"^def (test_\w+)", path.read_text(), re.MULTILINE)
]


@pytest.fixture(scope="module")
def junit_cases(tmp_path_factory):
    require_dependency(find_spec("oscar"), "django-oscar")
    report_path = tmp_path_factory.mktemp("oscar") / "junit.xml"
    options = ["--ds=tests.contrib.oscar.project.settings", f"--confcutdir={PROJECT_DIRECTORY}"]
    options += [
        "--nomigrations",
        "--tb=short",
        "-p",
        "no:cacheprovider",
        f"--junitxml={report_path}",
    ]
    command = [sys.executable, "-m", "pytest", *options, PROJECT_DIRECTORY]
    result = subprocess.run(command, capture_output=True, text=True)
    has_completed = result.returncode in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
    assert has_completed, result.stdout + result.stderr
    assert report_path.exists(), result.stdout + result.stderr
    return list(ElementTree.parse(report_path).iter("testcase"))


@pytest.mark.parametrize("test_id", TEST_IDS)
def test_oscar_project(junit_cases, test_id):
    cases = [
        case
        for case in junit_cases
        if f"{case.get('classname')}.{case.get('name')}".partition("[")[0].endswith(f".{test_id}")
    ]
    assert cases, f"{test_id} did not run."
    failures = [
        f"{case.get('name')}: {element.text}"
        for case in cases
        for element in case
        if element.tag in ("failure", "error", "skipped")
    ]
    if failures:
        pytest.fail("\n\n".join(failures), pytrace=False)
