"""A script that builds the namespaces and the file system, drops privileges and starts the guest.

It makes the system calls itself, so that it needs no program besides DevAssist's own Python.
"""

import contextlib
import ctypes
import fcntl
import json
import os
import re
import resource
import signal
import socket
import struct
import sys
from typing import Any

NEW_MOUNTS, NEW_HOSTNAME, NEW_IPC = 0x20000, 0x4000000, 0x8000000
NEW_USERS, NEW_PIDS, NEW_NETWORK = 0x10000000, 0x20000000, 0x40000000
READ_ONLY, NO_SUID, NO_DEVICES, NO_EXEC, REMOUNT = 1, 2, 4, 8, 32
BIND, RECURSIVE, PRIVATE, DETACH = 0x1000, 0x4000, 0x40000, 2
SET_PARENT_DEATH_SIGNAL, DROP_CAPABILITY, NO_NEW_PRIVILEGES = 1, 24, 38
SET_INTERFACE_FLAGS, INTERFACE_UP = 0x8914, 1
DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
STAGE = "/tmp"  # The new root is built here, seen by this mount namespace alone.
CHANGES = f"{STAGE}/.changes"  # Holds what is written to the layers. It is detached before the end.
# These system calls have one number on all common architectures, and no wrapper in an older libc.
OPEN_TREE, MOVE_MOUNT, MOUNT_SETATTR = 428, 429, 442
CURRENT_FOLDER, CLONE_TREE, FROM_HANDLE, EMPTY_PATH, MAP_IDS = -100, 1, 4, 0x1000, 0x100000

libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: str | bytes | int | None) -> int:
    """Call a function of the C library. Raises `OSError` if it fails."""
    values = [
        os.fsencode(value) if isinstance(value, str | bytes) else ctypes.c_ulong(value or 0)
        for value in arguments
    ]
    result: int = getattr(libc, name)(*values)
    if result < 0:
        target = next((value for value in arguments[1:] if isinstance(value, str)), "")
        raise OSError(f"{name} {target}".strip() + f": {os.strerror(ctypes.get_errno())}")
    return result


def write(path: str, text: str) -> None:
    """Write a text file."""
    with open(path, "w") as file:
        file.write(text)


def usable_user(wanted: list[int]) -> tuple[int, int]:
    """The wanted user and group, or else our own: in a container, others may not exist."""
    with open("/proc/self/uid_map") as ranges:
        for first, _, count in (map(int, line.split()) for line in ranges):
            if first <= wanted[0] < first + count:
                return wanted[0], wanted[1]
    return os.getuid(), os.getgid()


def open_id_map(owner: tuple[int, int], user: tuple[int, int]) -> int:
    """Open a new user namespace that maps the owner to the user. Only root can."""
    ours, theirs = socket.socketpair()
    holder = os.fork()
    if holder == 0:
        ours.close()
        libc.unshare(NEW_USERS)
        theirs.send(b".")
        theirs.recv(1)
        os._exit(0)
    theirs.close()
    try:
        ours.recv(1)
        write(f"/proc/{holder}/uid_map", f"{owner[0]} {user[0]} 1")
        write(f"/proc/{holder}/gid_map", f"{owner[1]} {user[1]} 1")
        return os.open(f"/proc/{holder}/ns/user", os.O_RDONLY)
    finally:
        ours.close()
        os.waitpid(holder, 0)


def lend_layers(layers: list[str], user: tuple[int, int]) -> dict[str, int | None]:
    """Detached mounts of root's layers, in which the owner's files appear as the user's.

    Tools rewrite their files, which `nobody` otherwise could not. None is for a refused one.
    """
    lent: dict[str, int | None] = {}
    id_maps: dict[tuple[int, int], int] = {}
    for path in layers:
        status = os.stat(path)
        owner = status.st_uid, status.st_gid
        if os.getuid() == 0 and owner != user:
            lent[path] = None
            with contextlib.suppress(OSError):
                tree = call("syscall", OPEN_TREE, CURRENT_FOLDER, path, CLONE_TREE | os.O_CLOEXEC)
                id_maps[owner] = id_maps.get(owner) or open_id_map(owner, user)
                change = struct.pack("4Q", MAP_IDS | READ_ONLY, 0, 0, id_maps[owner])
                call("syscall", MOUNT_SETATTR, tree, "", EMPTY_PATH, change, len(change))
                lent[path] = tree
    return lent


def enter_namespaces(uid: int, gid: int, host_network: bool) -> None:
    """Move this process into new namespaces, with the user mapped to itself."""
    # Only a process that stayed outside may map a second user.
    ready, signal_ready = os.pipe()
    launcher = os.getpid()
    mapper = os.fork()
    if mapper == 0:
        os.close(signal_ready)
        if os.read(ready, 1):
            if uid == os.getuid():
                write(f"/proc/{launcher}/setgroups", "deny")
            for kind, ids in (("uid", {uid, os.getuid()}), ("gid", {gid, os.getgid()})):
                write(f"/proc/{launcher}/{kind}_map", "".join(f"{n} {n} 1\n" for n in ids))
        os._exit(0)
    network = 0 if host_network else NEW_NETWORK
    call("unshare", NEW_USERS | NEW_MOUNTS | NEW_PIDS | NEW_IPC | NEW_HOSTNAME | network)
    os.write(signal_ready, b".")
    if os.waitpid(mapper, 0)[1] != 0:
        raise OSError("this system does not allow user namespaces to map a user")


def mount_memory(target: str, options: str) -> None:
    """Mount an empty folder that is held in memory."""
    os.makedirs(target, exist_ok=True)
    call("mount", "tmpfs", target, "tmpfs", NO_SUID | NO_DEVICES, options)


def bind(handle: int, target: str) -> None:
    """Mount an opened file or folder at the target."""
    source = f"/proc/self/fd/{handle}"
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        write(target, "")
    call("mount", source, target, None, BIND | RECURSIVE, None)


def attach(tree: int, target: str) -> None:
    """Put a detached mount at the target, a new folder."""
    os.mkdir(target)
    call("syscall", MOVE_MOUNT, tree, "", CURRENT_FOLDER, target, FROM_HANDLE)


def make_read_only(target: str) -> None:
    """Remount the target, and every mount under it, read-only.

    A remount is not recursive, and must keep the flags that the host has locked.
    """
    with open("/proc/self/mountinfo", errors="surrogateescape") as table:
        points = [line.split(" ")[4] for line in table]
    target = os.path.realpath(target)
    for escaped in points:
        point = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), escaped)
        if (point + "/").startswith(target + "/") and os.path.exists(point):
            locked = os.statvfs(point).f_flag & NO_EXEC
            flags = REMOUNT | BIND | READ_ONLY | NO_SUID | NO_DEVICES | locked
            call("mount", None, point, None, flags, None)


def overlay(lower: int, target: str, uid: int, gid: int, *, is_detached: bool) -> bool:
    """Mount an opened folder so that writes go to memory, and return whether the kernel would."""
    place = f"{CHANGES}/{lower}"
    for folder in (f"{place}/upper", f"{place}/work", target):
        os.makedirs(folder, exist_ok=True)
    os.chown(f"{place}/upper", uid, gid)
    options = f"lowerdir={place}/lower,upperdir={place}/upper,workdir={place}/work,userxattr"
    try:
        if is_detached:
            attach(lower, f"{place}/lower")
        else:
            bind(lower, f"{place}/lower")
        call("mount", "overlay", target, "overlay", NO_SUID | NO_DEVICES, options)
    except OSError:
        return False
    return True


def mask(target: str, null_device: int) -> None:
    """Cover a folder with an empty one, or a file with /dev/null."""
    if os.path.isdir(target):
        call("mount", "tmpfs", target, "tmpfs", READ_ONLY | NO_SUID | NO_DEVICES, "mode=755")
    elif os.path.exists(target):
        bind(null_device, target)


def build_devices(handles: dict[str, int], size: int) -> None:
    """Fill /dev with the harmless devices, shared memory and terminals."""
    for name in DEVICES:
        bind(handles[f"/dev/{name}"], f"{STAGE}/dev/{name}")
    mount_memory(f"{STAGE}/dev/shm", f"mode=1777,size={size}")
    os.mkdir(f"{STAGE}/dev/pts")
    call("mount", "devpts", f"{STAGE}/dev/pts", "devpts", NO_SUID | NO_EXEC, "ptmxmode=0666")
    links = {"ptmx": "pts/ptmx", "fd": "/proc/self/fd"}
    links |= {name: f"fd/{n}" for n, name in enumerate(("stdin", "stdout", "stderr"))}
    for name, target in links.items():
        os.symlink(target, f"{STAGE}/dev/{name}")


def build_root(config: dict[str, Any], lent: dict[str, int | None], uid: int, gid: int) -> None:
    """Build the new root file system, and switch to it."""
    call("mount", None, "/", None, RECURSIVE | PRIVATE, None)
    # Opened first, because the stage hides whatever lies under it.
    sources = config["read_only"] + config["layers"] + [f"/dev/{name}" for name in DEVICES]
    handles = {path: os.open(path, os.O_PATH) for path in sources}
    mount_memory(STAGE, "mode=755")
    os.mkdir(f"{STAGE}/etc")
    for path, text in config["files"].items():
        write(STAGE + path, text)
    build_devices(handles, config["memory_bytes"])
    in_memory = f"mode=755,uid={uid},gid={gid},size={config['memory_bytes']}"
    originals = STAGE + config["originals"]
    mount_memory(CHANGES, in_memory)
    # Parents before children.
    for path in sorted(config["read_only"] + config["writable"] + config["layers"]):
        if path in config["layers"]:
            lower = lent.get(path, handles[path])
            if not (lower and overlay(lower, STAGE + path, uid, gid, is_detached=path in lent)):
                mount_memory(STAGE + path, in_memory)  # The guest fills it.
                bind(handles[path], originals + path)
                make_read_only(originals + path)
        elif path in config["writable"]:
            mount_memory(STAGE + path, in_memory)
        else:
            bind(handles[path], STAGE + path)
            make_read_only(STAGE + path)
    for path in config["masked"]:
        if path in config["masked_in_layers"] and os.path.isdir(STAGE + path):
            mount_memory(STAGE + path, in_memory)
        else:
            mask(STAGE + path, handles["/dev/null"])
        mask(originals + path, handles["/dev/null"])
    for number, (path, text) in enumerate(config["replaced"].items()):
        write(f"{CHANGES}/text{number}", text)
        bind(os.open(f"{CHANGES}/text{number}", os.O_PATH), STAGE + path)
        make_read_only(STAGE + path)
    call("umount2", CHANGES, DETACH)
    os.rmdir(CHANGES)
    for path, target in config["links"].items():
        if not os.path.lexists(STAGE + path):
            os.makedirs(os.path.dirname(STAGE + path), exist_ok=True)
            os.symlink(target, STAGE + path)
    os.mkdir(f"{STAGE}/proc")
    # Read-only as a whole, since /proc/sys trusts the owner's id even without capabilities.
    call("mount", "proc", f"{STAGE}/proc", "proc", READ_ONLY | NO_SUID | NO_DEVICES | NO_EXEC, None)
    os.chdir(STAGE)
    call("pivot_root", ".", ".")
    call("umount2", ".", DETACH)
    call("mount", None, "/", None, REMOUNT | BIND | READ_ONLY | NO_SUID | NO_DEVICES, None)


def lower_limit(kind: int, limit: int) -> None:
    """Lower a resource limit for good."""
    _, ceiling = resource.getrlimit(kind)
    limit = limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling)
    resource.setrlimit(kind, (limit, limit))


def drop_privileges(config: dict[str, Any], uid: int, gid: int) -> None:
    """Set the limits, give up every capability, and become the user."""
    lower_limit(resource.RLIMIT_DATA, config["memory_bytes"])
    lower_limit(resource.RLIMIT_NPROC, config["max_processes"])
    lower_limit(resource.RLIMIT_CORE, 0)
    with open("/proc/sys/kernel/cap_last_cap") as last:
        for capability in range(int(last.read()) + 1):
            call("prctl", DROP_CAPABILITY, capability, 0, 0, 0)
    call("prctl", NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    if uid != os.getuid():
        os.setgroups([])
        os.setgid(gid)
        os.setuid(uid)
    call("prctl", SET_PARENT_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)


def main() -> None:
    """Enter the sandbox that the argument describes, and become its guest."""
    config = json.loads(sys.argv[1])
    uid, gid = usable_user(config["user"])
    os.umask(0o022)
    lent = lend_layers(config["layers"], (uid, gid))
    enter_namespaces(uid, gid, config["host_network"])
    first_process = os.fork()
    if first_process:
        os._exit(1 if os.waitpid(first_process, 0)[1] else 0)
    if not config["host_network"]:
        socket.sethostname("devassist")
        with socket.socket() as control:
            fcntl.ioctl(control, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", INTERFACE_UP))
    build_root(config, lent, uid, gid)
    drop_privileges(config, uid, gid)
    os.execve(config["command"][0], config["command"], config["env"])


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
