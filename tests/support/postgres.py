"""PostgreSQL with pgvector, listening only on a socket in a folder of its own."""

import contextlib
import itertools
import os
import subprocess
import tempfile

from .machine import for_tests


class Server:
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


@contextlib.contextmanager
def running_postgres():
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
