import contextlib
import itertools
import os
import subprocess
import tempfile

import pytest

from devassist.memory.records import Episode
from devassist.memory.sqlite import SqliteStore, database_path
from support.machine import for_tests
from support.projects import lay_out


class Server:
    """PostgreSQL with pgvector, listening only on a socket in a folder of its own."""

    def __init__(self, folder):
        self.folder, self._numbers = folder, itertools.count()

    def url(self, database):
        return f"postgresql://postgres@/{database}?host={self.folder}"

    def run(self, url, sql):
        import psycopg

        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(sql)

    def new_database(self):
        name = f"team{next(self._numbers)}"
        self.run(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)


@pytest.fixture(scope="session")
def server():
    programs = for_tests("pgvector") / "bin"
    how = {"check": True, "capture_output": True, "cwd": "/"}
    how |= {"user": 65534} if os.getuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, how.get("user", -1), -1)
        create = [programs / "initdb", "-N", "-U", "postgres", "-A", "trust", "-E", "UTF8", folder]
        subprocess.run(create, **how)
        control = [programs / "pg_ctl", "-D", folder, "-l", f"{folder}/log"]
        subprocess.run([*control, "-o", f"-F -k {folder} -h ''", "start"], **how)
        try:
            yield Server(folder)
        finally:
            subprocess.run([*control, "-m", "immediate", "stop"], **how)


@pytest.fixture(params=["sqlite", "postgres"])
def open_store(request):
    """Opens a project's store, each time on the same database."""
    if request.param == "postgres":
        from devassist.memory.postgres import PostgresStore

        url = request.getfixturevalue("server").new_database()

    def opened(project="shop"):
        if request.param == "sqlite":
            return contextlib.closing(SqliteStore(database_path(), project))
        return contextlib.closing(PostgresStore(url, project, lambda: None))

    return opened


@pytest.fixture
def episode():
    clock = itertools.count(1)

    def make(run, **fields):
        usual = {"time": next(clock), "command": "fix", "model": "offline", "status": "fixed"}
        return Episode(run=run, **usual | fields)

    return make


@pytest.fixture
def configure(tmp_path):
    def write(**postgres):
        lines = "".join(f'{key} = "{value}"\n' for key, value in postgres.items())
        lay_out(tmp_path, {"config/devassist/config.toml": f"[memory.postgres]\n{lines}"})

    return write
