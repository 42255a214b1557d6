"""A throwaway PostgreSQL on loopback."""

import atexit
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from functools import cache
from itertools import count
from pathlib import Path

import psycopg
import pytest

PASSWORD = "pg-s3cret"


class Postgres:
    def __init__(self, *, durable=False):
        self._bin = _binaries()
        self._folder = Path(tempfile.mkdtemp(prefix="studio-pg-"))
        self._names = count(1)
        self._as = {}
        (self._folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self._as = {"user": nobody.pw_uid, "group": nobody.pw_gid}
            for path in (self._folder, self._folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._run(
            "initdb",
            "-U",
            "studio",
            "--auth=password",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        )
        with (self._folder / "data" / "postgresql.conf").open("a") as file:
            file.write(
                f"listen_addresses='127.0.0.1'\nport={self.port}\nunix_socket_directories=''\nfsync={durable}\n"
            )
        self.start()

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log=log")

    def stop(self):
        """As a crash would: connections are cut, and the next start recovers from the log."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def url(self, database):
        return f"postgresql://studio:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"studio_{next(self._names)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, program, *arguments):
        command = [self._bin / program, "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, **self._as)
        assert done.returncode == 0, done.stdout + done.stderr


@cache
def postgres():
    """One server for all the tests of this process."""
    server = Postgres()
    atexit.register(server.remove)
    return server


def _binaries():
    # Debian's comes first: under root, one in a home folder cannot be run by another user.
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    if config := shutil.which("pg_config"):
        folders.append(Path(subprocess.check_output([config, "--bindir"], text=True).strip()))
    if initdb := shutil.which("initdb"):
        folders.append(Path(initdb).parent)
    for folder in folders:
        if (folder / "initdb").exists():
            return folder
    pytest.skip("PostgreSQL is not installed")
