"""Reading a table from a SQL database. The address, and so its password, is never stored or shown."""

import re

import pandas as pd
import pyarrow as pa

from recsys import limits
from recsys.data.grid import RawTable, as_text
from recsys.data.reading import frame_to_arrow, read_arrow
from recsys.errors import UserError

_CHUNK_ROWS = 100_000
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
    try:
        address = sqlalchemy.make_url(url)
        engine = sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise UserError("The database address should look like postgresql+psycopg://user:password@host/name.") from None
    except ImportError as error:
        raise UserError(f"The driver for this database, {error.name}, is not installed.") from None
    schema, _, name = table.rpartition(".")
    everything = sqlalchemy.select(sqlalchemy.text("*")).select_from(sqlalchemy.table(name, schema=schema or None))
    chunks, count = [], 0
    try:
        with engine.connect() as connection:
            if statement := _READ_ONLY.get(engine.dialect.name):
                connection.exec_driver_sql(statement)
            result = connection.execution_options(stream_results=True).execute(everything)
            columns = list(result.keys())
            for rows in result.partitions(_CHUNK_ROWS):
                limits.ROWS.check(count := count + len(rows), table)
                typed = frame_to_arrow(pd.DataFrame(rows, columns=columns, dtype=object))
                chunks.append(pa.table([as_text(column) for column in typed.columns], names=columns))
    except sqlalchemy.exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        for secret in filter(None, [address.password, address.query.get("password")]):
            cause = re.sub(re.escape(str(secret)), "***", cause)
        raise UserError(f"Could not read the table {table}: {cause}. Check the address and the name.") from None
    if not chunks:
        raise UserError(f"The table {table} has no rows.")
    return read_arrow(table, pa.concat_tables(chunks))
