"""Conventions of the source tree."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import hiclear
from hiclear.pipeline.registry import ANALYSES

SOURCE = Path(hiclear.__file__).parent
# A package may import from itself and from those before it.
LAYERS = ["version", "core", "stats", "solver", "graph", "io", "model", "viz", "pipeline", "cli", "analyses"]
# The only modules that one analysis may import from another.
PUBLIC_MODULES = {"api", "result", "views", "cli", "defaults", "exports"}
TREES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): ast.parse(path.read_bytes())
    for path in SOURCE.rglob("*.py")
    if path not in (SOURCE / "__init__.py", SOURCE / "__main__.py")
}


def list_imports(module):
    """Yield the modules of hiclear that `module` imports, inside functions and for type checking too."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            if node.module.startswith("hiclear."):
                package = node.module.removeprefix("hiclear.")
                names = (f"{package}.{alias.name}" for alias in node.names)
                yield from (name if name in TREES else package for name in names)
        elif isinstance(node, ast.Import):
            yield from (
                alias.name.removeprefix("hiclear.") for alias in node.names if alias.name.startswith("hiclear.")
            )


IMPORTS = [(module, imported) for module in TREES for imported in list_imports(module)]


def test_imports_point_downwards():
    def get_layer(module):
        return LAYERS.index(module.split(".")[0])

    assert {module.split(".")[0] for module in TREES} == set(LAYERS)
    assert not [pair for pair in IMPORTS if get_layer(pair[1]) > get_layer(pair[0])]


def test_imports_form_no_cycle():
    order = list(TopologicalSorter({module: set(list_imports(module)) for module in TREES}).static_order())
    assert sorted(order) == sorted(TREES)


def test_an_analysis_imports_only_the_public_modules_of_another():
    crossing = [
        (module, imported)
        for module, imported in IMPORTS
        if imported.startswith("analyses.") and module.split(".")[1] != imported.split(".")[1]
    ]
    assert crossing
    assert not [pair for pair in crossing if pair[1].split(".")[-1] not in PUBLIC_MODULES]


def test_every_analysis_is_registered():
    packages = {module.removeprefix("analyses.").removesuffix(".api") for module in TREES if module.endswith(".api")}
    assert packages == {analysis.package for analysis in ANALYSES}


def test_kernels_call_only_inlined_kernels():
    """`core.jit.jit_inline` gives the reason."""
    functions = [node for tree in TREES.values() for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    decorators = {node: set(map(ast.unparse, node.decorator_list)) for node in functions}
    kernel_names = {node.name for node, names in decorators.items() if "jit_compile" in names}
    nested_calls = [
        (caller.name, ast.unparse(node.func))
        for caller, names in decorators.items()
        if names & {"jit_compile", "jit_inline"}
        for node in ast.walk(caller)
        if isinstance(node, ast.Call) and ast.unparse(node.func) in kernel_names
    ]
    assert kernel_names
    assert not nested_calls


def list_loaded_modules(*arguments):
    script = "import sys; from hiclear.cli.main import hiclear; hiclear(standalone_mode=False); print(*sys.modules)"
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


@pytest.mark.parametrize("group", [(), ("simulate",)])
def test_help_loads_no_heavy_library(group):
    assert not {"numpy", "pandas", "numba", "rich"} & list_loaded_modules(*group, "--help")


def test_call_loads_only_what_it_uses(tmp_path):
    hiclear.simulate_map(length="5Mb", output=tmp_path / "simulated")
    loaded = list_loaded_modules("call", tmp_path / "simulated/map.cool", "-o", tmp_path / "out")
    assert "h5py" in loaded
    assert not {"sklearn", "matplotlib", "cooler", "dask", "hictkpy", "pandas"} & loaded


@pytest.mark.parametrize("name", hiclear.__all__)
def test_every_public_name_loads(name):
    assert getattr(hiclear, name)
