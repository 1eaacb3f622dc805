"""Remakes the tutorial's pictures by running its commands:  python docs/tutorial_pictures.py"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).parent
WIDTH_PIXELS = 1000

commands = "".join(
    re.findall(r"^```sh\n(.*?)^```", (DOCS / "tutorial.md").read_text("utf-8"), re.DOTALL | re.MULTILINE)
)
environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
with tempfile.TemporaryDirectory() as directory:
    subprocess.run(["bash", "-ec", commands], cwd=directory, env=environment, check=True)
    for path in Path(directory).glob("*.png"):
        with Image.open(path) as picture:
            picture.thumbnail((WIDTH_PIXELS, 2 * WIDTH_PIXELS))
            picture.convert("RGB").quantize().save(DOCS / f"tutorial_{path.name}", optimize=True)
