"""The commands in the docs run, and the site builds."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import hiclear

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\n+)?```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
INSTALL = re.compile(r"^(pip|make|uv) .*", re.MULTILINE)


def list_code_blocks(page):
    return [(language, code) for exempt, language, code in BLOCK.findall(page.read_text("utf-8")) if not exempt]


@pytest.mark.parametrize("page", [page for page in PAGES if list_code_blocks(page)], ids=lambda page: page.name)
def test_a_page_s_commands_run_in_order_in_an_empty_directory(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"__name__": "__main__"}
    for language, code in list_code_blocks(page):
        if language == "python":
            exec(compile(code, f"<{page.name}>", "exec"), names)
        else:
            process = subprocess.run(["bash", "-euc", INSTALL.sub("", code)], capture_output=True, text=True)
            assert process.returncode == 0, f"{code}\n{process.stderr}"


def test_the_site_builds_with_every_page_and_no_broken_link(tmp_path):
    pytest.importorskip("mkdocstrings")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    process = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert process.returncode == 0, process.stderr
    assert "The false discovery rate" in (tmp_path / "api.html").read_text("utf-8")


def test_the_citation_names_this_release():
    assert f"\nversion: {hiclear.__version__}\n" in (ROOT / "CITATION.cff").read_text()
