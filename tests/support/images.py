"""Base images, wheels and a remote engine, all made from what this machine has."""

import contextlib
import io
import os
import re
import shutil
import socket
import socketserver
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import threading
import uuid
import zipfile
from importlib import metadata
from pathlib import Path

import docker
from packaging.requirements import Requirement
from packaging.version import Version

from .machine import need, need_program

VERSION = sysconfig.get_python_version()
LIBRARY = f"usr/local/lib/python{VERSION}"
QUICK_START = Path(__file__).with_name("quick_start.py")
UNNEEDED = re.compile(
    r"/(test|site-packages|idlelib|tkinter|lib2to3|ensurepip|config-[^/]*)$|\.opt-\d\.pyc$"
)


class Images:
    """Makes images, and removes them and all that was built on them."""

    def __init__(self):
        self.api = docker.from_env().api
        self.repository = f"devassist-test-{uuid.uuid4().hex[:8]}"

    def import_python(self):
        """Python, pip, pytest, a shell and a C compiler. Its pip asks no index."""
        programs = {f"usr/bin/{name}": need_program(name) for name in ("rm", "gcc", "as", "ld")}
        programs |= {"bin/sh": "/bin/sh", "bin/mkdir": shutil.which("mkdir")}
        programs |= {"usr/local/bin/python3": sys.executable}
        cc1 = _output("gcc", "-print-prog-name=cc1").strip()
        programs[cc1] = cc1
        library = Path(sysconfig.get_path("stdlib"))
        later = [*library.glob("lib-dynload/*.so"), *filter(None, [find_uv()])]
        linked = _output("ldd", *programs.values(), *later)
        programs |= {f"usr/lib/{n}": p for n, p in re.findall(r"\t(\S+) => (/\S+)", linked)}
        programs |= {loader: loader for loader in re.findall(r"\t(/\S+) \(", linked)}
        programs |= {str(path): path for path in Path("/usr/lib/locale").glob("C.*")}
        with tempfile.TemporaryFile() as file:
            with tarfile.open(fileobj=file, mode="w", dereference=True) as tar:
                for name, path in programs.items():
                    tar.add(path, name)
                tar.add(library, LIBRARY, filter=lambda m: None if UNNEEDED.search(m.name) else m)
                for path in {*_installed("pip"), *_installed("pytest")}:
                    tar.add(path.locate(), f"{LIBRARY}/site-packages/{path}")
                tar.add(QUICK_START, f"{LIBRARY}/site-packages/sitecustomize.py")
                for name, mode in (("tmp", 0o1777), ("root", 0o700)):
                    folder = tarfile.TarInfo(name)
                    folder.type, folder.mode = tarfile.DIRTYPE, mode
                    tar.addfile(folder)
            file.seek(0)
            changes = ["ENV PATH=/usr/local/bin:/usr/bin:/bin PIP_NO_INDEX=1 UV_OFFLINE=1"]
            changes += [f"LABEL devassist.test={self.repository}"]
            self.api.import_image_from_data(file, self.repository, VERSION, changes)
        return f"{self.repository}:{VERSION}"

    def derive(self, base, *instructions):
        name = f"{self.repository}:{uuid.uuid4().hex[:8]}"
        text = "\n".join([f"FROM {base}", *instructions])
        steps = self.api.build(fileobj=io.BytesIO(text.encode()), tag=name, rm=True, decode=True)
        assert not [step for step in steps if "error" in step]
        return name

    def made(self):
        return self.api.images(all=True, filters={"label": f"devassist.test={self.repository}"})

    def built(self):
        names = {name for image in self.made() for name in image["RepoTags"] or ()}
        return {name for name in names if name.startswith("devassist-env:")}

    def close(self):
        while left := self.made():
            parents = {image["ParentId"] for image in left}
            for image in left:
                if image["Id"] not in parents:
                    self.api.remove_image(image["Id"], force=True, noprune=True)
        self.api.close()


def _output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def _installed(name):
    distribution = metadata.distribution(name)
    yield from (p for p in distribution.files if ".." not in p.parts and p.locate().is_file())
    for requirement in map(Requirement, distribution.requires or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            yield from _installed(requirement.name)


def _zipped(files, info):
    archive = io.BytesIO()
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(archive, "w") as file:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o100755 << 16
            file.writestr(member, content)
    return archive.getvalue()


def wheel(name, version, files=None):
    """For `lay_out`. By default it holds a module that knows its version."""
    info = f"{name}-{version}.dist-info"
    files = dict(files or {f"{name}.py": f"VERSION = {version!r}\n"})
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    return {f"wheels/{name}-{version}-py3-none-any.whl": _zipped(files, info)}


def setuptools_wheel():
    found = next(metadata.distributions(name="setuptools"), None)
    need(found and Version(found.version) >= Version("70.1"), "setuptools>=70.1")
    files = {str(p): p.read_binary() for p in _installed("setuptools") if p.suffix != ".pyc"}
    return wheel("setuptools", found.version, files)


def find_uv():
    return shutil.which("uv") or shutil.which("uv", path=Path(sys.executable).parent)


def uv_wheel():
    return wheel("uv", "1", {"uv-1.data/scripts/uv": Path(need_program("uv")).read_bytes()})


class Forwarder(socketserver.ThreadingTCPServer):
    """The local engine, reached over TCP on loopback as a remote one would be."""

    daemon_threads = True

    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), Relay)
        self.engine_socket = need(getattr(api._custom_adapter, "socket_path", None), "docker")
        self.url = f"tcp://127.0.0.1:{self.server_address[1]}"
        self.heard = bytearray()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.socket(socket.AF_UNIX) as engine:
            engine.connect(os.fspath(self.server.engine_socket))
            replies = threading.Thread(target=_pump, args=(engine, self.request, bytearray()))
            replies.start()
            _pump(self.request, engine, self.server.heard)
            replies.join()


def _pump(source, sink, heard):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            heard += data
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
