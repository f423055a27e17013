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


def test_running_a_model_leaves_the_callers_floating_point_mode_alone():
    program = """
import underprint as up
from skimage import data
up.hide(data.coffee()[:128, :128], data.coffee()[-64:, -64:], up.Key.generate(), method="udh")
print(float("1e-308") / 100 > 0)
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout == "True\n", run.stderr
