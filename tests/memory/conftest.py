import contextlib
import itertools

import pytest

from devassist.memory.entries import Episode
from devassist.memory.stores.sqlite import SqliteMemoryStore, database_path
from support.postgres import running_postgres
from support.projects import lay_out


@pytest.fixture(scope="session")
def server():
    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def open_store(request):
    """Opens a project's store, each time on the same database."""
    if request.param == "postgres":
        from devassist.memory.stores.postgres import PostgresMemoryStore

        url = request.getfixturevalue("server").new_database()

    def opened(project="shop"):
        if request.param == "sqlite":
            return contextlib.closing(SqliteMemoryStore(database_path(), project))
        return contextlib.closing(PostgresMemoryStore(url, project, lambda: None))

    return opened


@pytest.fixture
def episode():
    clock = itertools.count(1)

    def make(run, **fields):
        usual = {"time": next(clock), "command": "fix", "model": "offline", "status": "fixed"}
        usual["may_be_a_guess"] = False
        return Episode(run=run, **usual | fields)

    return make


@pytest.fixture
def configure(tmp_path):
    def write(**postgres):
        lines = "".join(f'{key} = "{value}"\n' for key, value in postgres.items())
        lay_out(tmp_path, {"config/devassist/config.toml": f"[memory.postgres]\n{lines}"})

    return write
