import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import traceback
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from recsys.data import sql
from recsys.data.importing import import_tables
from recsys.errors import UserError

sqlalchemy = pytest.importorskip("sqlalchemy")
PASSWORD = "s3cret-pw"


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "crm.db")) as database:
        database.executescript(
            """
            CREATE TABLE "Sales Lines" (customer, product, amount);
            INSERT INTO "Sales Lines" VALUES ('007', 'A', NULL), (7, 'B', NULL), (8.0, 'A', 2.5);
            CREATE TABLE vacant (customer);
            """
        )
    return f"sqlite:///{tmp_path / 'crm.db'}"


def test_chunks_of_different_types_join_up(sqlite, monkeypatch, pairs):
    monkeypatch.setattr(sql, "_CHUNK_ROWS", 2)
    result = import_tables({"purchases": sql.read_sql(sqlite, "Sales Lines")})
    assert pairs(result) == ["007 A", "7 B", "8 A"]
    assert result.data.purchases.amount[2] == 2.5


def test_a_table_name_is_never_a_statement(sqlite):
    with pytest.raises(UserError, match="no such table"):
        sql.read_sql(sqlite, 'vacant"; DROP TABLE vacant; --')
    with pytest.raises(UserError, match="has no rows"):
        sql.read_sql(sqlite, "vacant")


def test_a_mistyped_file_is_not_created(tmp_path):
    with pytest.raises(UserError, match="no database file"):
        sql.read_sql(f"sqlite:///{tmp_path / 'typo.db'}", "sales")
    assert not list(tmp_path.iterdir())


def refusal(url, table):
    with pytest.raises(UserError) as caught:
        sql.read_sql(url, table)
    return "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("form", ["{}", "nodatabase://me:{}@/crm", "nodatabase://me:a@{}@/crm", "sqlite://me:{}@/crm"])
def test_a_wrong_address_is_not_repeated(form):
    assert PASSWORD not in refusal(form.format(PASSWORD), "sales")


@pytest.fixture(scope="module")
def postgres():
    """A server of its own, in a temporary folder and on loopback."""
    pytest.importorskip("psycopg")
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        pytest.skip("PostgreSQL is not installed under /usr/lib/postgresql")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:

        def call(program, *arguments):
            subprocess.run([found[-1].with_name(program), "-D", "db", *arguments], cwd=folder, user=user, check=True)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        call(
            "initdb", "-U", "crm", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync"
        )
        call("pg_ctl", "start", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            url = f"postgresql+psycopg://crm:{PASSWORD}@127.0.0.1:{port}/postgres"
            with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).begin() as connection:
                connection.exec_driver_sql(
                    """
                    CREATE SCHEMA crm;
                    CREATE TABLE crm."Sales" AS SELECT n::bigint + 9007199254740000 AS customer_id, 'Zoë' AS product_id,
                        timestamptz '2024-03-01 12:00+00' AS date, 1.234::numeric AS amount, n > 1 AS consent,
                        date '9999-12-31' AS end_date FROM generate_series(1, 120000) n;
                    CREATE SEQUENCE counter;
                    CREATE VIEW writes AS SELECT nextval('counter');
                    """
                )
            yield url
        finally:
            call("pg_ctl", "stop", "-m", "immediate")


@pytest.mark.slow
def test_postgres_types_arrive_whole(postgres):
    result = import_tables({"purchases": sql.read_sql(postgres.replace("+psycopg", ""), "crm.Sales")})
    data = result.data
    assert (len(data), data.customers.customer_id[0], data.product_ids) == (120_000, "9007199254740001", ["Zoë"])
    assert (data.purchases.date[0], data.purchases.amount[0]) == (pd.Timestamp("2024-03-01"), 1.234)
    assert data.consents.sum() == 119_999
    assert PASSWORD not in result.report.model_dump_json()


@pytest.mark.slow
def test_postgres_is_read_only(postgres):
    assert "read-only transaction" in refusal(postgres, "writes")


@pytest.mark.slow
def test_postgres_errors_hide_the_password(postgres):
    for url, cause in [
        (postgres, "does not exist"),
        (postgres.replace(PASSWORD, PASSWORD + "x"), "authentication failed"),
        (postgres.replace("crm:", f"{PASSWORD}:"), "authentication failed"),
    ]:
        message = refusal(url, "absent")
        assert cause in message and PASSWORD not in message
