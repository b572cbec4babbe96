"""The wheel, as a user gets it: outside the checkout, with only what it says it needs."""

import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from booktools.wheel import build_wheel

ROOT = Path(__file__).parent.parent
RUN_README = """
import doctest, sys
readme, *folders = sys.argv[1:]
sys.path += folders
result = doctest.testfile(readme, module_relative=False)
assert result.attempted == 5 and not result.failed, result
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with the wheel unpacked."""
    folder = tmp_path_factory.mktemp("wheel")
    with zipfile.ZipFile(build_wheel(folder)) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def requirements(distribution):
    declared = map(Requirement, distribution.requires or [])
    return {r.name for r in declared if not r.marker or r.marker.evaluate({"extra": ""})}


def own_requirements(installed):
    return requirements(metadata.Distribution.at(next(installed.glob("*.dist-info"))))


def link_with_dependencies(names, folder):
    for distribution in map(metadata.distribution, names):
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (folder / top).exists():
                (folder / top).symlink_to(distribution.locate_file(top))
        link_with_dependencies(requirements(distribution), folder)


def test_the_wheel_holds_the_whole_package_and_nothing_else(installed):
    def files(folder, pattern):
        return {path.relative_to(folder) for path in folder.glob(pattern) if path.is_file()}

    shipped = files(installed, "**/*") - files(installed, "*.dist-info/**/*")
    extras = {Path("mlstat/py.typed"), Path("mlstat/notebook/book.mplstyle")}
    tables = files(ROOT, "mlstat/datasets/*.*") | files(ROOT, "mlstat/datasets/licenses/*")
    assert shipped == files(ROOT, "mlstat/**/*.py") | extras | tables


def test_it_needs_only_the_numerical_libraries(installed):
    libraries = {"joblib", "matplotlib", "numba", "numpy", "scikit-learn", "scipy", "tqdm"}
    libraries |= {"threadpoolctl"}  # which scikit-learn needs too
    assert own_requirements(installed) == libraries


def test_the_versions_that_the_install_page_names_are_allowed():
    oldest_python, newest_python, numba_on_intel_macs = 3.11, 3.13, 0.62
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    pythons = SpecifierSet(project["requires-python"])
    assert str(oldest_python) in pythons
    assert f"{oldest_python - 0.01:.2f}" not in pythons
    assert str(newest_python) in (ROOT / ".github/workflows/book.yml").read_text("utf-8")
    intel_mac = {"sys_platform": "darwin", "platform_machine": "x86_64"}
    declared = map(Requirement, project["dependencies"])
    (numba,) = (r.specifier for r in declared if r.marker and r.marker.evaluate(intel_mac))
    assert str(numba_on_intel_macs) in numba
    assert f"{numba_on_intel_macs + 0.01:.2f}" not in numba


def test_the_readme_runs_with_nothing_else_installed_and_nowhere_to_write(installed, tmp_path):
    package = shutil.copytree(installed, tmp_path / "package")
    libraries = tmp_path / "libraries"
    libraries.mkdir()
    link_with_dependencies(own_requirements(installed), libraries)
    assert not (libraries / "pandas").exists()
    # Root ignores write bits, but nobody can make a folder where a file already is.
    home = tmp_path / "home"
    for blocked in [
        home,
        *(init.with_name("__pycache__") for init in package.rglob("__init__.py")),
    ]:
        blocked.touch()

    command = [sys.executable, "-I", "-S", "-c", RUN_README, ROOT / "README.md", package, libraries]
    subprocess.run(command, cwd=tmp_path, env={"HOME": str(home)}, check=True)
    assert not list(package.rglob("*.nbi"))
