import subprocess
import sys

WITHOUT_EXTRAS = """
import sys
for name in ("torch", "fastapi", "ray", "c2pa", "psycopg", "matplotlib"):
    sys.modules[name] = None
import underprint
assert "cv2" not in sys.modules
from underprint import *
print(all(name in globals() for name in underprint.__all__), integrations.Watermarker.__name__)
"""


def test_every_public_name_loads_lazily_and_without_the_extras():
    run = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS], capture_output=True, text=True)
    assert run.stdout == "True Watermarker\n", run.stderr
