"""The manual's example in Python. SINTER_LIB names the library."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path


class ManualTest(unittest.TestCase):
    def test_the_example_runs(self) -> None:
        program = subprocess.check_output([Path(__file__).parent.parent / "example", "docs/c.md", "python"], text=True)
        program = program.replace("target/release/libsinter.so", os.path.abspath(os.environ["SINTER_LIB"]))
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.assertIn('[["Rex"]]', subprocess.check_output([sys.executable, "-c", program], cwd=folder, text=True))
