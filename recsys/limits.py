"""Every stated size limit, so that refusals and docs share one source."""

from dataclasses import dataclass

from recsys.errors import UserError

MEGABYTE = 2**20


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    remedy: str

    def check(self, count: float, subject: str) -> None:
        if count > self.most:
            raise UserError(f"{subject} is over the limit of {self.most:,} {self.unit}. {self.remedy}")


FILE_SIZE = Limit(1_000, "MB", "Export fewer columns or a shorter period.")
WORKBOOK_SIZE = Limit(1_000, "MB unpacked", "Save the sheet as CSV.")
SHEET_CELLS = Limit(30_000_000, "cells in a sheet", "Delete stray cells far from the table, or save it as CSV.")
ROWS = Limit(50_000_000, "rows", "Export a shorter period.")
COLUMNS = Limit(2_000, "columns", "Use a purchases table, with one row for each customer and product.")
CELLS = Limit(300_000_000, "cells", "Export fewer columns or a shorter period.")
UNEVEN_ROWS = Limit(2_000_000, "rows with too few or too many cells", "Save it again with a cell for each column.")
PRODUCTS = Limit(100_000, "products", "Check that the product column does not hold order or policy numbers.")
MODEL_SIZE = Limit(2_000, "MB unpacked", "Train the model here instead.")
GRAPH_PRODUCTS = Limit(500, "products for a knowledge graph", "Use DeepFM, or group the products into families.")
GRAPH_LINKS = Limit(500_000, "links", "Keep the features and needs that tell products apart.")
GRAPH_WORK = Limit(300_000_000, "path steps", "Remove features or needs that nearly every product has.")


def check_table(rows: int, columns: int, subject: str) -> None:
    ROWS.check(rows, subject)
    COLUMNS.check(columns, subject)
    CELLS.check(rows * columns, subject)
