"""Remakes the gallery's pictures by running the commands on its page:  python docs/gallery.py

The picture of the report needs Chromium and its driver, as the tests do.
"""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS.parent / "tests"))

from browsers import ReportPage, launch_browser  # noqa: E402

SHRINK = 0.45  # from 300 dpi to a screen's
INTERPRETERS = {"sh": ["bash", "-euc"], "python": [sys.executable, "-c"]}

with TemporaryDirectory() as temporary_directory:
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", (DOCS / "gallery.md").read_text("utf-8"), re.DOTALL):
        subprocess.run([*INTERPRETERS[language], code], cwd=temporary_directory, check=True)
    pictures = {path.name: Image.open(path) for path in Path(temporary_directory).glob("*.png")}
    pictures = {
        name: picture.resize([round(SHRINK * length) for length in picture.size]) for name, picture in pictures.items()
    }
    with launch_browser("chromium") as driver:
        reader = ReportPage(driver).open(Path(temporary_directory, "report.html"), "#chr1:2Mb-6Mb")
        reader.create_actions().move_to_element(reader.find_all(".marker .mark")[3]).perform()
        driver.save_screenshot(f"{temporary_directory}/page.png")
    pictures["report.png"] = Image.open(f"{temporary_directory}/page.png")
    (DOCS / "gallery").mkdir(exist_ok=True)
    for name, picture in pictures.items():
        picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(DOCS / "gallery" / name, optimize=True)
