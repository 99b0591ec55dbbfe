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


@pytest.fixture(scope="session")
def postgres_server():
    """The URL of a PostgreSQL server that runs on loopback until the tests end."""
    from postgres import running_server

    with running_server() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """The path or the URL of an empty database of each kind."""
    from postgres import new_database

    if request.param == "sqlite":
        return str(tmp_path / "test.db")
    return new_database(request.getfixturevalue("postgres_server"))
