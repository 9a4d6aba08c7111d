"""A Django app on a real PostgreSQL."""

import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.machine import for_tests, need, need_sandbox
from support.projects import lay_out
from support.scripted import FINISH, GIVE_UP, edit

SETTINGS = """SECRET_KEY = "for-tests"
INSTALLED_APPS = ["shop"]
DATABASES = {{"default": {{"ENGINE": "django.db.backends.postgresql", "NAME": "postgres",
    "USER": "postgres", "HOST": "127.0.0.1", "PORT": {port}}}}}
"""
APP = {
    "manage.py": """import os, sys
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line(sys.argv)
""",
    "shop/__init__.py": "",
    "shop/models.py": """from django.db import models
class Item(models.Model):
    stock = models.IntegerField()
def in_stock():
    return Item.objects.filter(stock__gte=0)
""",
    "shop/tests.py": """from django.test import SimpleTestCase, TestCase
from .models import Item, in_stock
class Stock(TestCase):
    def test_sold_out(self):
        Item.objects.create(stock=0)
        self.assertEqual(in_stock().count(), 0)
class Plain(SimpleTestCase):
    def test_field(self):
        self.assertEqual(Item(stock=1).stock, 1)
""",
}
PYTEST_INI = {
    "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = settings\npython_files = tests.py\n"
}
SOLD_OUT = {
    "pytest": "shop/tests.py::Stock::test_sold_out",
    "manage": "shop.tests.Stock.test_sold_out",
}
REPAIR = [edit("shop/models.py", "gte", "gt"), FINISH]


def start_command(folder, port):
    programs = need(
        next(Path("/usr/lib/postgresql").glob("*/bin/initdb"), None), "postgresql"
    ).parent
    return (
        f"{programs}/initdb -N -U postgres -A trust {folder} &&"
        f" {programs}/pg_ctl -D {folder} -l {folder}/log -o '-F -k {folder} -p {port}' start"
    )


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        return placeholder.getsockname()[1]


@pytest.fixture(params=SOLD_OUT)
def runner(request):
    return request.param


@pytest.fixture
def app(tmp_path, port, runner):
    files = APP | {"settings.py": SETTINGS.format(port=port)}
    project = lay_out(tmp_path / "app", files | (PYTEST_INI if runner == "pytest" else {}))
    (project / ".venv").symlink_to(for_tests("django"))
    return project


@pytest.mark.parametrize(("runner", "kind"), [("manage", "docker"), ("pytest", "namespace")])
def test_set_up_starts_the_database_in_each_sandbox(app, fix, port, runner, kind):
    result = fix(app, REPAIR, setup=start_command("/tmp/db", port), sandbox=need_sandbox(kind))
    assert (result.status, result.tests.fixed) == ("fixed", [SOLD_OUT[runner]])
    assert result.tests.after.passed == 2


@pytest.mark.parametrize("runner", ["manage"])
def test_the_hosts_network_reaches_a_local_database(app, fix, port, runner):
    as_user = {"user": 65534, "cwd": "/"} if os.getuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, as_user.get("user", -1), -1)
        start = start_command(folder, port)
        subprocess.run(start, shell=True, check=True, **as_user)
        try:
            result = fix(app, REPAIR, network="host")
        finally:
            stop = start.partition("&&")[2].replace(" start", " -m immediate stop")
            subprocess.run(stop, shell=True, check=True, **as_user)
    assert (result.status, result.tests.fixed) == ("fixed", [SOLD_OUT[runner]])


def test_with_no_database_its_tests_are_blocked_not_repaired(app, fix, runner):
    result = fix(app, GIVE_UP, sandbox=need_sandbox("namespace"))
    assert fix.model.requests == []
    assert result.tests.blocked == [
        SOLD_OUT[runner] if runner == "pytest" else "(the test command)"
    ]
    assert "--setup" in result.summary + " ".join(result.warnings)
    assert result.status == ("unverified" if runner == "pytest" else "environment_error")
