import pytest


@pytest.fixture(autouse=True)
def in_workspace(workspace):
    """Every test of the command runs in the scratch folder."""
