"""Each test runs a miniature of the package, with the real `compile.py`, in new processes."""

import os
import shutil
import subprocess
import sys

import pytest

from skthread._runtime import compile

KERNEL = "from skthread._runtime.compile import kernel\n"
SOURCES = {
    "__init__": "",
    "sizes": "STEP = 1\n",
    "inner": f"{KERNEL}from skthread.sizes import STEP\n@kernel\ndef step(x): return x + STEP\n",
    "outer": f"{KERNEL}from skthread.inner import (\n step)\n@kernel\ndef run(x): return step(x)\n",
    "unrelated": "",
}


def python(code, folder, **variables):
    inherited = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    command = [sys.executable, "-B", "-c", code]
    done = subprocess.run(command, cwd=folder, env=inherited | variables, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip()


def result_and_hits(package):
    code = "from skthread.outer import run; print(run(10), len(run.stats.cache_hits))"
    return python(code, package.parent)


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "skthread"
    (folder / "_runtime").mkdir(parents=True)
    shutil.copy(compile.__file__, folder / "_runtime")
    for name, source in SOURCES.items():
        (folder / f"{name}.py").write_text(source)
    assert result_and_hits(folder) == "11 0"
    return folder


def test_only_a_change_to_what_a_kernel_imports_compiles_it_again(package):
    (package / "unrelated.py").write_text("STEP = 3\n")
    assert result_and_hits(package) == "11 1"
    (package / "sizes.py").write_text("STEP = 2\n")
    assert result_and_hits(package) == "12 0"


def test_truncated_files_are_replaced(package):
    for pattern in ("inner*.nbi", "outer*.nbc"):
        (file,) = package.rglob(pattern)
        file.write_bytes(file.read_bytes()[:40])
    assert result_and_hits(package) == "11 0"
    assert result_and_hits(package) == "11 1"


def test_without_the_compiler_the_import_works_and_a_fit_says_why_not(tmp_path):
    code = (
        "import skthread\n"
        "try: skthread.GibbsLDA(2).fit([[1, 2], [3, 0]])\n"
        "except RuntimeError as error: print(error)"
    )
    assert "NUMBA_DISABLE_JIT is set" in python(code, tmp_path, NUMBA_DISABLE_JIT="1")
