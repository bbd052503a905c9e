"""Reading a table from a SQL database. The address, and so its password, is never stored or shown."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from recsys import limits
from recsys.data.grid import RawTable, cell_text
from recsys.data.reading import read_arrow
from recsys.errors import UserError

_CHUNK_ROWS = 50_000
_EXAMPLE = "postgresql+psycopg://user:password@host/name"
_READ_ONLY = {
    "postgresql": "SET TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
    "sqlite": "PRAGMA query_only = ON",
}


def read_sql(url: str, table: str) -> RawTable:
    """A table or view, named as `name` or `schema.name`. Only a SELECT of our own making is sent."""
    try:
        import sqlalchemy
    except ImportError:
        raise UserError('Reading a database needs the sql extra: pip install ".[sql]".') from None
    engine = _engine(sqlalchemy, url)
    schema, _, name = table.rpartition(".")
    everything = sqlalchemy.select(sqlalchemy.text("*")).select_from(sqlalchemy.table(name, schema=schema or None))
    chunks, count = [], 0
    try:
        with engine.connect() as connection:
            if statement := _READ_ONLY.get(engine.dialect.name):
                connection.exec_driver_sql(statement)
            with connection.execution_options(stream_results=True).execute(everything) as result:
                for rows in result.partitions(_CHUNK_ROWS):
                    limits.check_table(count := count + len(rows), len(result.keys()), table)
                    columns = [_text(cells) for cells in zip(*rows, strict=True)]
                    chunks.append(pa.table(columns, names=list(result.keys())))
    except (sqlalchemy.exc.SQLAlchemyError, UnicodeError) as error:
        cause = _without_passwords(str(getattr(error, "orig", error)), engine.url).partition("\n")[0]
        raise UserError(f"Could not read the table {table}: {cause}. Check the address and the name.") from None
    if not chunks:
        raise UserError(f"The table {table} has no rows.")
    return read_arrow(table, pa.concat_tables(chunks))


def _engine(sqlalchemy: Any, url: str) -> Any:
    # A bare @ would make the rest of a password a host name, to be looked up and shown in the error.
    if url.count("@") > 1:
        raise UserError("The database address has more than one @. Write an @ in the user name or password as %40.")
    try:
        address = sqlalchemy.make_url(url)
        if address.drivername in ("postgres", "postgresql"):
            address = address.set(drivername="postgresql+psycopg")
        engine = sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool)
    except sqlalchemy.exc.ArgumentError, ValueError:
        raise UserError(f"The database address should look like {_EXAMPLE}.") from None
    except ImportError as error:
        raise UserError(f"The driver for this database, {error.name}, is not installed.") from None
    if engine.dialect.name == "sqlite" and not Path(address.database or "").is_file():  # connecting would create it
        raise UserError(f"There is no database file {address.database}. Check the address.")
    return engine


def _text(cells: tuple[object, ...]) -> pa.Array:
    return pa.array([None if cell is None else cell_text(cell) for cell in cells], pa.string())


def _without_passwords(message: str, address: Any) -> str:
    options = [value for values in address.normalized_query.values() for value in values]
    for secret in filter(None, [address.password, *options]):
        message = message.replace(secret, "***")
    return message
