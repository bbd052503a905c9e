"""`recsys add-gensim`, which builds gensim where pip alone cannot.

gensim 4.4.0 has no wheel for Python 3.14 or later, and the C files in its source release come from a Cython too old for
them. Its wheel for 3.13 carries newer C files, so the source is built with those.
"""

import subprocess
import sys
import tarfile
import tempfile
import zipfile
from importlib.util import find_spec
from pathlib import Path

from recsys.cli.console import busy
from recsys.errors import UserError

_VERSION = "4.4.0"
_SOURCE = ["--no-binary=gensim"]
# The C files suit every system, so all take them from one wheel.
_WHEEL = ["--only-binary=gensim", "--python-version=3.13", "--platform=manylinux_2_28_x86_64"]


def add_gensim() -> None:
    """Install gensim, with which dcdir reads item descriptions. Needs a C++ compiler."""
    if find_spec("gensim"):
        print("gensim is already installed.")
        return
    with tempfile.TemporaryDirectory() as temporary:
        downloads = Path(temporary)
        with busy("Downloading gensim"):
            for form in (_SOURCE, _WHEEL):
                download = ["download", "--no-deps", *form, f"--dest={downloads}", f"gensim=={_VERSION}"]
                _pip(download, remedy="Check that pip is installed and reaches its package index")
        with busy("Compiling gensim, which takes about a minute"):
            source = _source_with_newer_c_files(downloads)
            _pip(["install", str(source)], remedy="Check that a C++ compiler and Python's headers are installed")
    print("Added gensim. dcdir reads item descriptions from its next training on.")


def _source_with_newer_c_files(downloads: Path) -> Path:
    source = downloads / f"gensim-{_VERSION}"
    with tarfile.open(next(downloads.glob("*.tar.gz"))) as release:
        release.extractall(downloads, filter="data")
    with zipfile.ZipFile(next(downloads.glob("*.whl"))) as wheel:
        wheel.extractall(source, [name for name in wheel.namelist() if name.endswith((".c", ".cpp"))])
    return source


def _pip(arguments: list[str], remedy: str) -> None:
    """A failed build prints hundreds of lines, so they go to a file."""
    command = [sys.executable, "-m", "pip", "--no-input", *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode == 0:
        return
    with tempfile.NamedTemporaryFile(prefix="add-gensim-", suffix=".log", delete=False) as log:
        log.write(done.stdout)
    raise UserError(
        f"gensim was not added, so dcdir learns without item descriptions. pip's report is in {log.name}.\n"
        f"{remedy}, then run: {sys.executable} -m recsys add-gensim"
    )
