import pytest
from hypothesis import HealthCheck, settings
from webshop import Shop

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(params=["turbohtml", "lxml"])
def parser(request):
    return request.param


@pytest.fixture
def webshop():
    """The example shop, freshly started on a free port of loopback: see examples/webshop/README.md."""
    with Shop() as shop:
        yield shop
