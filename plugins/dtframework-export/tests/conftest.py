"""Engines that run an export on some rows: `run(tree, rows, **options)` gives an answer for each row.

PostgreSQL and MariaDB are started in a temporary folder, and listen only on a Unix socket there. Every database
has settings that a careless query would trip over: a zone far from UTC, and a collation that ignores case.
"""

import contextlib
import datetime
import functools
import glob
import os
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np
import onnx
import onnxruntime
import pytest
from dtframework_export import Onnx, Python, Sql

DATABASES = ["sqlite", "duckdb", "postgresql", "mysql"]
WITHOUT_DIALECT = ["sqlite-plain", "duckdb-plain"]

ZONED = "zoned"
TYPES = {  # In the order of DATABASES.
    bool: ("BOOLEAN",) * 4,
    int: ("BIGINT",) * 4,
    float: ("DOUBLE PRECISION",) * 4,
    str: ("TEXT COLLATE NOCASE", "TEXT COLLATE NOCASE.NOACCENT", "TEXT COLLATE loose", "TEXT"),
    datetime.date: ("DATE",) * 4,
    datetime.datetime: ("TIMESTAMP", "TIMESTAMP", "TIMESTAMP", "DATETIME(6)"),
    ZONED: ("TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMPTZ", "DATETIME(6)"),
    datetime.timedelta: ("TEXT", "INTERVAL", "INTERVAL", "TIME(6)"),
    datetime.time: ("TEXT", "TIME", "TIME", "TIME(6)"),
}


class Database:
    """Runs the SQL export over a table `t`. Columns get the types of their values, unless `types` names others."""

    def __init__(self, name, connection, dialect):
        self.name, self.connection, self.dialect = name, connection, dialect

    def execute(self, query):
        cursor = self.connection if self.name == "duckdb" else self.connection.cursor()
        cursor.execute(query)
        return cursor.fetchall() if cursor.description else None

    def __call__(self, tree, rows, types=None, **options):
        expression = Sql().dumps(tree, **{"dialect": self.dialect} | options).decode()
        self.load(rows, types or {})
        return [found for (found,) in self.execute(f"SELECT {expression} FROM t ORDER BY row_id")]

    def load(self, rows, types):
        quote = "`" if self.name == "mysql" else '"'
        columns = (
            f"{quote}{name.replace(quote, quote * 2)}{quote} {types.get(name) or self.type_of(name, rows)}"
            for name in rows[0]
        )
        self.execute("DROP TABLE IF EXISTS t")
        self.execute(f"CREATE TABLE t (row_id INTEGER, {', '.join(columns)})")
        marks = ", ".join(["?" if self.name in ("sqlite", "duckdb") else "%s"] * (1 + len(rows[0])))
        cells = [cell for at, row in enumerate(rows) for cell in (at, *map(self.stored, row.values()))]
        cursor = self.connection if self.name == "duckdb" else self.connection.cursor()
        cursor.execute(f"INSERT INTO t VALUES {', '.join([f'({marks})'] * len(rows))}", cells)

    def type_of(self, name, rows):
        value = next((row[name] for row in rows if row[name] is not None), 0.0)
        return TYPES[ZONED if getattr(value, "tzinfo", None) else type(value)][DATABASES.index(self.name)]

    def stored(self, value):
        if isinstance(value, datetime.date | datetime.time) and self.name == "sqlite":
            return value.isoformat()
        if getattr(value, "tzinfo", None) and self.name in ("mysql", "duckdb"):
            return value.isoformat() if self.name == "duckdb" else value.astimezone(datetime.UTC)
        if isinstance(value, float) and self.name == "duckdb":
            return repr(value)  # Its driver would send NaN as NULL.
        return None if self.name == "mysql" and value != value else value


def program(names, *folders):
    """The first of these programs on the path, or where Debian keeps it."""
    for path in (os.environ["PATH"], os.pathsep.join(folders)):
        for name in names:
            if found := shutil.which(name, path=path):
                return Path(found)
    pytest.skip(f"{names[0]} is not installed; .ci/run names its package")


@contextlib.contextmanager
def server(commands, connect, stop):
    """Run commands in a new folder, the last of them a server, and connect to that."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        user = "nobody" if os.geteuid() == 0 else None  # Servers refuse to run as root.
        if user:
            shutil.chown(folder, user)
        *setup, serve = commands(folder)
        options = {"user": user, "cwd": folder, "stdout": log, "stderr": log}
        for command in setup:
            subprocess.run(command, **options)
        process, deadline = subprocess.Popen(serve, **options), time.monotonic() + 60
        try:
            while True:
                try:
                    connection = connect(folder)
                    break
                except Exception as error:
                    if process.poll() is not None or time.monotonic() > deadline:
                        log.seek(0)
                        raise RuntimeError(log.read().decode()) from error
                    time.sleep(0.1)
            with connection:
                yield connection
        finally:
            process.send_signal(stop)
            process.wait()


@pytest.fixture(scope="session")
def postgresql_connection():
    psycopg = pytest.importorskip("psycopg")
    initdb = program(["initdb"], *glob.glob("/usr/lib/postgresql/*/bin"))

    def commands(folder):
        yield [initdb, "-D", "data", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        yield [initdb.resolve().with_name("postgres"), "-D", "data", "-F", "-h", "", "-k", folder, "-p", "5432"]

    def connect(folder):
        return psycopg.connect(host=folder, hostaddr="", port=5432, user="tester", dbname="postgres", autocommit=True)

    with server(commands, connect, signal.SIGINT) as connection:
        connection.execute("CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)")
        connection.execute("SET TIME ZONE 'America/St_Johns'; SET jit = off")
        yield connection


@pytest.fixture(scope="session")
def mysql_connection():
    pymysql = pytest.importorskip("pymysql")
    mysqld = program(["mariadbd", "mysqld"], "/usr/sbin")
    is_mariadb = b"MariaDB" in subprocess.check_output([mysqld, "--no-defaults", "--version"])

    def commands(folder):
        start = [mysqld, "--no-defaults", f"--datadir={folder}/data"]
        yield ["mkdir", "data"] if is_mariadb else [*start, "--initialize-insecure"]
        yield [*start, "--skip-networking", "--skip-grant-tables", "--loose-mysqlx=0", f"--socket={folder}/socket"]

    def connect(folder):
        return pymysql.connect(unix_socket=f"{folder}/socket", user="root", autocommit=True)

    with server(commands, connect, signal.SIGKILL) as connection:
        connection.query("CREATE DATABASE tests CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci")
        connection.query("SET time_zone = '-03:30', default_storage_engine = MyISAM")
        connection.select_db("tests")
        yield connection


@pytest.fixture(scope="session")
def duckdb_connection():
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        yield connection.execute("SET TimeZone = 'America/St_Johns'")


@pytest.fixture(scope="session")
def sqlite_connection():
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        yield connection


def in_python(tree, rows, **options):
    exec(Python().dumps(tree, **options), module := {})
    return [module["predict"](row) for row in rows]


def as_double(value):
    if isinstance(value, datetime.date):
        value = datetime.datetime.fromisoformat(value.isoformat())
        value -= datetime.datetime(1970, 1, 1, tzinfo=value.tzinfo and datetime.UTC)
    return value // datetime.timedelta(microseconds=1) if isinstance(value, datetime.timedelta) else value


def in_onnx(tree, rows, **options):
    model = Onnx().dumps(tree, **options)
    onnx.checker.check_model(model, full_check=True)
    setup = onnxruntime.SessionOptions()
    setup.intra_op_num_threads, setup.log_severity_level = 1, 4
    session, feed = onnxruntime.InferenceSession(model, setup, providers=["CPUExecutionProvider"]), {}
    for given_input in session.get_inputs():
        cells = [row[given_input.name] for row in rows]
        if given_input.type == "tensor(string)":
            gap = options.get("missing_text", "")
            feed[given_input.name] = np.array([gap if cell is None else str(cell) for cell in cells], object)
        else:
            feed[given_input.name] = np.array([as_double(cell) for cell in cells], float)
    return session.run(None, feed)[0].tolist()


@pytest.fixture
def engine(request):
    """Gives the engine of a name."""

    def engine(name):
        if name in ("python", "onnx"):
            run = functools.partial(in_python if name == "python" else in_onnx)
            run.name = name
            return run
        database, _, is_plain = name.partition("-")
        return Database(database, request.getfixturevalue(f"{database}_connection"), None if is_plain else database)

    return engine


@pytest.fixture(params=[*DATABASES, *WITHOUT_DIALECT, "python", "onnx"])
def run(request, engine):
    return engine(request.param)


@pytest.fixture(params=[*DATABASES, *WITHOUT_DIALECT])
def database(request, engine):
    return engine(request.param)
