"""The public names: their types, their docstrings and the results that they load."""

import doctest
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hiclear

PUBLIC = [name for name in hiclear.__all__ if name != "__version__"]
FUNCTIONS = [name for name in PUBLIC if name.islower()]


def test_mypy_sees_every_public_name_and_no_other(tmp_path):
    pytest.importorskip("mypy")
    invalid_lines = ['hiclear.cal("x")', 'hiclear.call("x", fdrr=3)', 'hiclear.call("x").boundary', "hiclear.load(3)"]
    valid_lines = [
        'hiclear.call("x", fdr=0.1).run["seconds"] + 1',
        *(f"reveal_type(hiclear.{name})" for name in PUBLIC),
    ]
    (tmp_path / "user.py").write_text("\n".join(["import hiclear", *invalid_lines, *valid_lines]))
    root = Path(__file__).parents[1]  # for the project's settings and cache
    environment = os.environ | {"MYPYPATH": str(root / "src")}
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "user.py"]
    output = subprocess.run(command, capture_output=True, text=True, cwd=root, env=environment).stdout
    assert re.findall(r"user\.py:(\d+): error", output) == ["2", "3", "4", "5"], output
    revealed = re.findall(r'Revealed type is "(.*)"', output)
    assert len(revealed) == len(PUBLIC) and all(kind.startswith(("def (", "Overload(")) for kind in revealed)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="'cal'"):
        hiclear.cal  # noqa: B018


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_docstring_gives_every_parameter_the_result_and_an_example_that_runs(name, tmp_path, monkeypatch):
    function = getattr(hiclear, name)
    text = inspect.getdoc(function)
    parameter_section = re.search(r"^Parameters\n-+\n(.*?)^Returns\n-", text, re.DOTALL | re.MULTILINE)[1]
    described = {
        name
        for names in re.findall(r"^(\w[\w, ]*?)(?: :|$)", parameter_section, re.MULTILINE)
        for name in names.split(", ")
    }
    assert described == set(inspect.signature(function).parameters)
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(text, {"hiclear": hiclear}, name, None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(example)
    assert outcome.attempted and not outcome.failed


def test_the_api_reference_has_every_public_name():
    page = (Path(__file__).parents[1] / "docs/api.md").read_text()
    assert sorted(re.findall(r"^::: hiclear\.(\w+)$", page, re.MULTILINE)) == sorted(PUBLIC)


@pytest.mark.parametrize("content", [None, "", "[]", '{"program": "other"}', '{"program": "hiclear"}'])
def test_what_is_no_result_is_rejected_by_name(tmp_path, content):
    if content is not None:
        (tmp_path / "run.json").write_text(content)
    with pytest.raises(hiclear.InputError, match=re.escape(str(tmp_path))):
        hiclear.load(tmp_path)


def test_numpy_numbers_serve_as_options(tmp_path):
    hiclear.simulate_map(length="2Mb", seed=np.int64(3), depth=np.float32(50), output=tmp_path / "out")
    parameters = hiclear.load(tmp_path / "out", hiclear.SimulatedMap).parameters
    assert (parameters["seed"], parameters["depth"]) == (3, 50)
    with pytest.raises(hiclear.InputError, match="`hiclear simulate map`; give a result of `hiclear call`"):
        hiclear.load(tmp_path / "out", hiclear.CallResult)
