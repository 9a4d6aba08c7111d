import base64
import dataclasses
import hashlib
import json
import signal
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import docker
import pytest

from devassist.environment.image.recipe import build_context
from devassist_sandbox import SandboxError, SandboxSpec, container
from support.images import VERSION, Forwarder, Images, setuptools_wheel, uv_wheel, wheel
from support.machine import (
    COMMAND,
    containers_of,
    eventually,
    has_namespaces,
    need,
    need_program,
    need_sandbox,
)
from support.projects import BUGGY, FIXED, TESTS, lay_out
from support.scripted import FINISH, FIX, write

WHEELS = wheel("dep", "1.0") | wheel("dep", "2.0") | wheel("checker", "1.0")
USES_THE_PINS = "import checker, dep\n\ndef test_pins():\n    assert dep.VERSION == '1.0'\n"
PROJECT = '[project]\nname = "stats"\nversion = "4.2"\n'


@pytest.fixture(scope="module")
def images():
    need_sandbox("docker")
    with closing(Images()) as images:
        yield images


@pytest.fixture(scope="module")
def base(images):
    return images.import_python()


@pytest.fixture(autouse=True)
def automatic_sandbox(private_home, monkeypatch):
    monkeypatch.setenv("DEVASSIST_SANDBOX", "auto")


@pytest.fixture
def docker_config(tmp_path, monkeypatch):
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "docker"))
    return lay_out(tmp_path / "docker", {"config.json": "{}"})


@pytest.fixture
def remote(images, docker_config, monkeypatch):
    with closing(Forwarder(images.api)) as forwarder:
        monkeypatch.setenv("DOCKER_HOST", forwarder.url)
        yield forwarder


def activate_context(docker_config, host, mark=""):
    context = {"Name": "work", "Metadata": {}, "Endpoints": {"docker": {"Host": host}}}
    path = f"contexts/meta/{hashlib.sha256(b'work').hexdigest()}/meta.json"
    config = mark + json.dumps({"currentContext": "work"})
    lay_out(docker_config, {"config.json": config, path: json.dumps(context)})


def assert_fixed(result, passed):
    assert not result.warnings, result.warnings[0]
    assert (result.status, result.sandbox) == ("fixed", "docker"), result.summary
    assert result.to_dict()["tests"]["after"]["passed"] == passed


def assert_refused(result, *words):
    assert result.status == "environment_error"
    assert all(word in result.summary for word in words), result.summary


def context_of(project, files):
    return build_context(lay_out(project, files), project, ())


def steps_of(project, files):
    return context_of(project, files)["install.sh"].decode().rpartition("}\n\n")[2]


def test_an_images_entrypoint_user_and_volumes_do_not_get_in_the_way(images, base, project, fix):
    image = images.derive(
        base,
        'ENTRYPOINT ["/absent"]',
        "USER app",
        f"VOLUME /data /tmp {project} {project}/tests",
    )
    lay_out(project, {"tests/test_who.py": "import getpass\ndef test_who(): getpass.getuser()\n"})
    assert_fixed(fix(project, [FIX, FINISH], image=image), 3)
    assert (project / "stats.py").read_text() == FIXED
    assert not containers_of(project)


@pytest.mark.parametrize(
    ("removed", "build", "words"),
    [
        ("/usr/local/bin/python3", False, "needs a python3 on its PATH"),
        ("/usr/local/bin/python3", True, "the base image has no python3"),
        ("/bin/sh", False, "cannot run /bin/sh"),
    ],
)
def test_an_image_that_lacks_a_program_says_so(images, base, project, fix, removed, build, words):
    image = images.derive(base, f"RUN rm {removed}")
    assert_refused(fix(project, FINISH, image=image, build_image=build), words)
    assert not containers_of(project)


def test_a_project_in_roots_home_is_reachable(base):
    home = Path("/root/work")
    spec = SandboxSpec(root=home, project=home, python=Path("python3"), image=base)
    with container.start(spec) as sandbox:
        sandbox.write_bytes("a.py", b"print('here')")
        assert sandbox.run("python a.py", timeout=60).output == "here\n"


def test_a_missing_image_is_named(images, project, fix):
    name = f"{images.repository}:absent"
    assert_refused(fix(project, FINISH, image=name), f"docker pull {name}")


def test_a_build_needs_the_docker_sandbox(project, cli):
    done = cli("fix", project, "--build-image", "--sandbox", "none")
    assert done.returncode == 2
    assert "--build-image needs the docker sandbox" in done.stdout + done.stderr


def test_a_remote_engine_builds_with_consent_and_then_uses_its_cache(
    images, base, remote, docker_config, project, fix, monkeypatch
):
    monkeypatch.setattr("devassist_sandbox.image.DEFAULT_BASE", images.repository + ":{version}")
    login = {"auth": base64.b64encode(b"me:hunter2").decode()}
    lay_out(docker_config, {"config.json": json.dumps({"auths": {"registry.invalid": login}})})
    files = {
        ".python-version": VERSION,
        "requirements.txt": "\ufeffdep==1.0\r\n",
        "requirements-test.txt": "checker\n",
        "requirements-docs.txt": "absent\n",
        "test_pins.py": USES_THE_PINS,
        ".env": "TOKEN=hunter2\n",
    }
    lay_out(project, WHEELS | files)
    before = images.built()
    refusal = fix(project, FINISH, sandbox="docker")
    assert_refused(refusal, remote.url, "--build-image", "--image")
    assert "\n" not in refusal.summary
    assert images.built() == before

    assert_fixed(fix(project, [FIX, FINISH], build_image=True, dry_run=True), 3)
    assert_fixed(fix(project, [FIX, FINISH]), 3)
    assert fix(project, FINISH, build_image=True).status == "clean"
    assert remote.heard.count(b"/build?") == 1
    assert b"hunter2" not in remote.heard
    assert b"X-Registry-Config" not in remote.heard

    lay_out(project, {"requirements.txt": "dep==2.0\n"})
    assert_refused(fix(project, FINISH, sandbox="docker"), "--build-image")
    assert not containers_of(project)


def test_auto_falls_to_namespaces_beside_a_remote_engine(remote, project, fix):
    need(has_namespaces(), "namespace")
    result = fix(project, [FIX, FINISH])
    assert (result.status, result.sandbox) == ("fixed", "namespace")
    assert "--build-image" in result.warnings[0]


def test_a_remote_engine_cannot_take_a_mount(base, remote, project, fix, tmp_path):
    data = lay_out(tmp_path / "data", {"rows.csv": ""})
    assert_refused(fix(project, FINISH, image=base, mount=[data]), "--mount", remote.url)


def test_docker_desktop_needs_an_image(images, project, fix, monkeypatch):
    real = images.api.version() | {"Platform": {"Name": "Docker Desktop 4.40.0"}}
    monkeypatch.setattr(docker.APIClient, "version", lambda *_, **__: real)
    assert_refused(fix(project, FINISH, sandbox="docker"), "Docker Desktop", "--build-image")


def test_another_system_needs_an_image(images, project, fix, monkeypatch):
    monkeypatch.setattr("devassist_sandbox.engine.sys", SimpleNamespace(platform="darwin"))
    assert_refused(fix(project, FINISH, sandbox="docker"), "not run Linux", "--build-image")


def test_an_engine_that_sees_other_files_needs_an_image(images, project, fix, monkeypatch):
    real, unseen = container.layout_of, f"{project}-unseen"
    monkeypatch.setattr(
        container,
        "layout_of",
        lambda spec, _user: dataclasses.replace(real(spec), read_only=(unseen,)),
    )
    assert_refused(fix(project, FINISH, sandbox="docker"), f"not see {unseen}", "--build-image")


def test_the_active_context_is_used(base, remote, docker_config, project, fix, monkeypatch):
    monkeypatch.delenv("DOCKER_HOST")
    activate_context(docker_config, remote.url)
    assert_fixed(fix(project, [FIX, FINISH], image=base), 2)
    assert b"/containers/create" in remote.heard


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_context_that_is_down_is_named(docker_config, project, fix, tmp_path, mark):
    activate_context(docker_config, f"unix://{tmp_path}/down.sock", mark)
    assert_refused(fix(project, FINISH, sandbox="docker"), "down.sock (context work)")


def test_a_missing_context_does_not_fall_to_the_default_engine(docker_config, project, fix):
    lay_out(docker_config, {"config.json": '{"currentContext": "gone"}'})
    assert_refused(fix(project, FINISH, sandbox="docker"), "context gone is missing")


def test_a_base_that_cannot_be_pulled_is_named(images, docker_config, project, fix, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        name = f"127.0.0.1:{deaf.getsockname()[1]}/python"
        monkeypatch.setattr("devassist_sandbox.image.DEFAULT_BASE", name + ":{version}")
        lay_out(project, {".python-version": "3.9.18\n"})
        assert_refused(fix(project, FINISH, build_image=True), f"cannot pull {name}:3.9", "--image")


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"requirements.txt": "absent==1\n"}, "No matching distribution found for absent==1"),
        ({"pyproject.toml": PROJECT + 'requires-python = "==3.8.*"'}, f"has Python {VERSION}"),
    ],
)
def test_a_failed_build_says_why(base, project, fix, files, words):
    assert_refused(fix(lay_out(project, files), FINISH, image=base, build_image=True), words)


def test_ctrl_c_ends_a_build(images, base, project):
    hang = f"echo 'import signal; signal.pause()' > /usr/local/lib/python{VERSION}/sitecustomize.py"
    command = [
        COMMAND,
        "fix",
        project,
        "--build-image",
        "--image",
        images.derive(base, f"RUN {hang}"),
    ]
    label = {"label": f"devassist.test={images.repository}"}
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        was_building = eventually(lambda: images.api.containers(filters=label))
        process.send_signal(signal.SIGINT)
        if not eventually(lambda: process.poll() is not None, 60):
            process.kill()
    assert was_building
    assert process.returncode == 130
    assert eventually(lambda: not images.api.containers(all=True, filters=label))


def test_the_copy_is_installed_and_its_extension_is_rebuilt(images, base, fix, tmp_path):
    packages = f"lib/python{VERSION}/site-packages"
    with_an_environment = images.derive(
        base,
        "RUN python3 -m venv --without-pip /venv"
        f" && echo /usr/local/{packages} > /venv/{packages}/base.pth",
        "ENV PATH=/venv/bin:$PATH",
    )
    files = {
        "pyproject.toml": PROJECT + 'dependencies = ["dep<2"]\nscripts = {stats = "stats:main"}\n'
        'optional-dependencies = {test = ["stats[check]"], check = ["checker"]}\n',
        "setup.py": "from setuptools import Extension, setup\n"
        "bare = {'extra_compile_args': ['-ffreestanding'],"
        " 'extra_link_args': ['-nostdlib', '-fno-use-linker-plugin']}\n"
        "setup(ext_modules=[Extension('fast', ['fast.c'], **bare)])\n",
        "fast.c": "int answer(void) { return 41; }\n",
        ".gitignore": "*.so\n",
        "src/fast.cpython-311-darwin.so": b"\0foreign",
        "src/stats/__init__.py": BUGGY + "def main():\n    print(mean([2, 4]))\n",
        "tests/test_pins.py": USES_THE_PINS,
        "tests/test_stats.py": TESTS + "import ctypes, glob, importlib.metadata, subprocess\n"
        "def test_script(): assert subprocess.check_output('stats') == b'3.0\\n'\n"
        "def test_metadata(): assert importlib.metadata.version('stats') == '4.2'\n"
        "def test_native():\n"
        "    [built] = glob.glob('src/*.so')\n"
        "    assert ctypes.CDLL(built).answer() == 42\n",
    }
    project = lay_out(tmp_path / "my café", WHEELS | setuptools_wheel() | files)
    edits = [
        write("src/stats/__init__.py", files["src/stats/__init__.py"].replace(BUGGY, FIXED)),
        write("fast.c", files["fast.c"].replace("41", "42")),
    ]
    result = fix(
        project,
        [*edits, FINISH],
        image=with_an_environment,
        build_image=True,
        test="python -m pytest",
    )
    assert_fixed(result, 6)
    assert result.changed == ["fast.c", "src/stats/__init__.py"]


def test_a_project_that_does_not_install_is_still_repaired(base, project, fix):
    broken = '[build-system]\nrequires = []\nbuild-backend = "absent"\n'
    lay_out(project, {"pyproject.toml": PROJECT + broken})
    result = fix(project, [FIX, FINISH], image=base, build_image=True)
    assert result.status == "fixed"
    assert "does not install" in result.warnings[0]


def test_uvs_lock_is_honoured(base, project, fix):
    settings = 'dependencies = ["dep"]\n[dependency-groups]\ntest = ["checker"]\n'
    settings += '[tool.uv]\nno-index = true\nfind-links = ["wheels"]\n'
    files = {"pyproject.toml": PROJECT + settings, "test_pins.py": USES_THE_PINS}
    lay_out(project, wheel("dep", "1.0") | wheel("checker", "1.0") | files)
    lock = [need_program("uv"), "lock", "--offline", "--no-cache", "--python", sys.executable]
    subprocess.run(lock, cwd=project, check=True, env={})
    lay_out(project, WHEELS | uv_wheel())
    assert_fixed(fix(project, [FIX, FINISH], image=base, build_image=True), 3)


def test_poetrys_lock_is_honoured_on_a_base_with_its_own_user(images, base, project, fix):
    image = images.derive(base, "USER 1000", 'ENTRYPOINT ["/absent"]', "WORKDIR /app")
    files = {
        "pyproject.toml": "[tool.poetry]\npackage-mode = false\n"
        '[tool.poetry.dependencies]\npython = "^3.9"\ndep = "*"\n'
        'winonly = {version = "*", platform = "win32"}\n'
        '[tool.poetry.group.test.dependencies]\nchecker = "^1"\n',
        "poetry.lock": "".join(
            f'[[package]]\nname = "{name}"\nversion = "1.0"\n'
            for name in ("dep", "checker", "winonly")
        ),
        "test_pins.py": USES_THE_PINS,
    }
    lay_out(project, WHEELS | files)
    assert_fixed(fix(project, [FIX, FINISH], image=image, build_image=True), 3)


def test_the_context_holds_only_dependency_files_and_wheels(project, tmp_path):
    outside = lay_out(tmp_path / "outside", {"private.whl": "hunter2"})
    (project / "wheels").mkdir()
    (project / "wheels/private.whl").symlink_to(outside / "private.whl")
    files = {
        "requirements.txt": "-i https://me:hunter2@index.invalid/simple\n-c pins/all.txt\n"
        "-e .[test]\n-f ../outside\ndep  # hunter2\n",
        "pins/all.txt": "dep==1.0\r\n".encode("utf-16"),
        "wheels/notes.txt": "hunter2",
        ".env": "TOKEN=hunter2",
    }
    context = context_of(project, files | wheel("dep", "1.0"))
    assert {name.removeprefix("files/") for name in context if "/" in name} == {
        "requirements.txt",
        "pins/all.txt",
        *wheel("dep", "1.0"),
    }
    assert context["files/pins/all.txt"] == b"dep==1.0\n"
    assert b"hunter2" not in b"".join(context.values())


def test_the_context_holds_no_git_ignored_file_but_wheels(project):
    files = {
        ".gitignore": "requirements-dev.txt\nwheels/\n",
        "requirements.txt": "dep\n",
        "requirements-dev.txt": "private\n",
    }
    context = context_of(project, files | wheel("dep", "1.0"))
    sent = {name.removeprefix("files/") for name in context if "/" in name}
    assert sent == {"requirements.txt", *wheel("dep", "1.0")}


def test_only_a_change_of_dependencies_changes_the_context(project):
    declared = PROJECT + 'dependencies = ["dep"]\n'
    clean = context_of(project, {"pyproject.toml": declared})
    saved_otherwise = "\ufeff" + (declared + "[tool.ruff]\n").replace("\n", "\r\n")
    assert context_of(project, {"pyproject.toml": saved_otherwise, "stats.py": FIXED}) == clean
    assert context_of(project, {"pyproject.toml": declared.replace('"dep"', '"x"')}) != clean


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({}, "3.12"),
        ({".python-version": "\ufeff# Ours\r\n3.10.4\r\n"}, "3.10"),
        ({"pyproject.toml": PROJECT + 'requires-python = ">=3.8,<3.11"'}, "3.10"),
        ({"pyproject.toml": PROJECT + 'requires-python = "==3.11.4"'}, "3.11"),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "~3.9"'}, "3.9"),
        ({"setup.cfg": "[options]\npython_requires = >=3.13"}, "3.13"),
    ],
)
def test_the_python_version_is_the_projects(project, files, version):
    assert context_of(project, files)[".python-version"].decode() == version


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ({"setup.py": "A = ['a']\nsetup(install_requires=A, extras_require={'dev': 'b'})"}, "a b"),
        (
            {"setup.cfg": "[options]\ninstall_requires =\n a\n[options.extras_require]\ntests=b"},
            "a b",
        ),
        (
            {
                "pyproject.toml": '[dependency-groups]\ntest=[{include-group="x"}]\n'
                'x=["a"]\ndev=["b"]'
            },
            "a",
        ),
        ({"pyproject.toml": '[tool.poetry.dependencies]\na = "^0.3.1"'}, "'a>=0.3.1,==0.3.*'"),
    ],
)
def test_declared_dependencies_are_found(project, files, wanted):
    assert f"pip_install -- {wanted}\n" in steps_of(project, files)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"pyproject.toml": "[project"}, "pyproject.toml is not valid TOML"),
        ({"pyproject.toml": "project = 3"}, "malformed"),
        ({"pyproject.toml": PROJECT + 'requires-python = "new"'}, "not a range"),
        ({"pyproject.toml": '[dependency-groups]\ntest=[{include-group="test"}]'}, "itself"),
        ({".python-version": "2.7"}, "3.8 or newer"),
        ({"requirements.txt": "-r .env", ".env": "TOKEN=1"}, "names .env"),
        ({"requirements.txt": "-r ../other.txt", "../other.txt": "dep"}, "missing or withheld"),
    ],
)
def test_bad_dependency_files_get_one_line(project, files, words):
    with pytest.raises(SandboxError, match=words) as caught:
        context_of(project, files)
    assert "\n" not in str(caught.value)
