"""The cache of compiled kernels across crashes and upgrades."""

import sys
from types import ModuleType

import pytest

KERNEL_SOURCE = """
from dependency import OFFSET, scale_value
from hiclear.core.jit import jit_compile

@jit_compile
def transform_value(value):
    return scale_value(value) + OFFSET
"""
DEPENDENCY_SOURCE = """
from hiclear.core.jit import jit_inline

OFFSET = {offset}

@jit_inline
def scale_value(value):
    return {factor} * value
"""


@pytest.fixture
def run_kernel(tmp_path, monkeypatch):
    """Return a function that loads both modules anew, as a new process would, and returns the kernel's result for 1."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "kernel.py").write_text(KERNEL_SOURCE)

    def load_module(name):
        module = ModuleType(name)
        monkeypatch.setitem(sys.modules, name, module)
        path = tmp_path / f"{name}.py"
        exec(compile(path.read_text(), path, "exec"), vars(module))
        return module

    def run(*, factor=2, offset=10):
        (tmp_path / "dependency.py").write_text(DEPENDENCY_SOURCE.format(factor=factor, offset=offset))
        load_module("dependency")
        return load_module("kernel").transform_value(1)

    return run


def test_an_unchanged_kernel_is_compiled_once(run_kernel, tmp_path):
    assert run_kernel() == 12
    [code_path] = tmp_path.rglob("*.nbc")
    status = code_path.stat()
    assert run_kernel() == 12
    assert [path.stat().st_ino for path in tmp_path.rglob("*.nbc")] == [status.st_ino]


def test_a_change_in_another_module_recompiles_the_kernel(run_kernel):
    assert [run_kernel(), run_kernel(offset=20), run_kernel(offset=20, factor=3)] == [12, 22, 23]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize(
    "corrupt",
    [lambda content: b"", lambda content: content[: len(content) // 2], lambda content: bytes(len(content))],
    ids=["empty", "truncated", "zeroed"],
)
def test_a_corrupt_cache_file_is_replaced(run_kernel, tmp_path, pattern, corrupt):
    run_kernel()
    [path] = tmp_path.rglob(pattern)
    corrupt_content = corrupt(path.read_bytes())
    path.write_bytes(corrupt_content)
    assert run_kernel() == 12
    assert path.read_bytes() != corrupt_content
