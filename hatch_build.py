"""Stops an installation on another Python at once. pip obeys `requires-python`, but uv ignores its upper bound."""

import platform
import sys

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PythonVersionHook(BuildHookInterface):
    def initialize(self, version, build_data):
        if not self.metadata.core.python_constraint.contains(platform.python_version(), prereleases=True):
            sys.exit(
                f"hiclear needs Python 3.14, not {platform.python_version()}; run `uv tool install --python 3.14 .`"
            )
