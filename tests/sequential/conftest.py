import pytest

from tests.sequential.paths import forced


@pytest.fixture(params=[False, True], ids=["python", "compiled"])
def either_path(request):
    with forced(request.param):
        yield
