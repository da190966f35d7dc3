"""Real PostgreSQL and MariaDB servers on loopback, and a new database on one for each test."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import psycopg2
import pymysql
import pytest

from tests.harness import eventually
from tests.ports import free_port

PASSWORD = "pw-0f-the-t3st-database"


def _program(name, *folders):
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    if not (found := shutil.which(name, path=path)):
        give_up = pytest.fail if os.getenv("CI") else pytest.skip
        give_up(f"this test needs `{name}`, which is not installed")
    return found


class DatabaseServer:
    """Subclasses give `account`, `create`, `command` and `connect`."""

    def __enter__(self):
        self.folder, self._numbers = Path(tempfile.mkdtemp(prefix="sluicegate-test-")), count(1)
        # Neither server runs as root.
        self._user = self.account if os.geteuid() == 0 else None
        self.port = free_port()
        self.create()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def run(self, *command):
        if self._user:
            shutil.chown(self.folder, self._user)
        subprocess.run(command, user=self._user, cwd=self.folder, check=True, capture_output=True)

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self.command(), user=self._user, cwd=self.folder, stdout=log, stderr=log
            )
        eventually(self._answers, 60)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def new_database(self, template=None):
        name, like = f"db{next(self._numbers)}", f"TEMPLATE {template}" if template else ""
        Database(self, self.first_database).execute(f"CREATE DATABASE {name} {like}")
        return Database(self, name)

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(psycopg2.OperationalError, pymysql.OperationalError):
            self.connect(self.first_database).close()
            return True
        return False


class PostgresServer(DatabaseServer):
    connector, account, first_database = "postgresql", "postgres", "postgres"
    stop_signal = signal.SIGINT

    def create(self):
        initdb = _program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1])
        self._postgres = Path(initdb).resolve().with_name("postgres")
        (self.folder / "password").write_text(PASSWORD)
        self.run(
            *(initdb, "data", "--username=tester", "--pwfile=password", "--no-sync"),
            *("--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"),
        )

    def command(self):
        return [
            *(self._postgres, "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""),
            *("--wal_level=logical", "--max_replication_slots=200", "--max_wal_senders=30"),
            "--fsync=off",
        ]

    def connect(self, database):
        connection = psycopg2.connect(
            host="127.0.0.1", port=self.port, user="tester", password=PASSWORD, dbname=database
        )
        connection.autocommit = True
        return connection


class MariaDbServer(DatabaseServer):
    connector, account, first_database = "mysql", "mysql", "mysql"
    stop_signal = signal.SIGTERM

    def create(self):
        self._mariadbd = _program("mariadbd", "/usr/sbin")
        self._options = [
            *("--no-defaults", f"--datadir={self.folder}/data", "--innodb-log-file-size=8M"),
            *(f"--tmpdir={self.folder}", "--innodb-flush-log-at-trx-commit=2"),
        ]
        self.run(_program("mariadb-install-db"), *self._options, "--skip-test-db")
        (self.folder / "init.sql").write_text(
            f"GRANT ALL ON *.* TO tester@'%' IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION;\n"
        )

    def command(self):
        return [
            *(self._mariadbd, *self._options, "--bind-address=127.0.0.1", f"--port={self.port}"),
            *(f"--socket={self.folder}/socket", f"--init-file={self.folder}/init.sql"),
            *("--log-bin=binlog", "--server-id=1", "--binlog-format=ROW", "--skip-name-resolve"),
            *("--binlog-row-metadata=FULL", "--character-set-server=utf8mb4"),
        ]

    def connect(self, database):
        return pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            user="tester",
            password=PASSWORD,
            database=database,
            autocommit=True,
            client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS,
        )


class Database:
    def __init__(self, server, name):
        self.server, self.name = server, name
        self.config = {
            "host": "127.0.0.1",
            "port": server.port,
            "database": name,
            "user": "tester",
            "password": PASSWORD,
        }
        self.url = f"{server.connector}://tester:{PASSWORD}@127.0.0.1:{server.port}/{name}"

    def connect(self):
        return self.server.connect(self.name)

    def execute(self, sql, values=None):
        """Gives the rows, if there are any."""
        with closing(self.connect()) as connection, connection.cursor() as cursor:
            cursor.execute(sql, values)
            return [list(row) for row in cursor.fetchall()] if cursor.description else None

    def connection(self, name="shop"):
        """The arguments of `create_connection`."""
        return {"name": name, "connector": self.server.connector, "config": self.config}
