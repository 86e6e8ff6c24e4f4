import pytest

from harness.system import System


@pytest.fixture
def system(spawn, scratch):
    """A throwaway copy of this machine."""
    return System(spawn, scratch / "system")
