"""Time and peak memory of every step, through the command line, Python and the pages.

python benchmarks/scale.py [--sizes 5000 100000 1000000] [--wide 50000] [--retail online_retail.csv.gz]
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from visitor import PAGES, Visitor, server

from recsys.data.demo import generate
from recsys.data.export import csv_bytes
from recsys.data.schema import TABLES
from recsys.models.registry import trainable
from recsys.workspace.folder import Workspace
from recsys.workspace.models import stored_model
from recsys.workspace.offers import offers_for
from recsys.workspace.snapshot import Snapshot


def write_demo(folder: Path, customers: int) -> dict[str, Path]:
    tables = generate(customers)
    for name, table in tables.items():
        (folder / f"{name}.csv").write_bytes(csv_bytes(table))
    return {name: folder / f"{name}.csv" for name in tables}


def write_wide(folder: Path, products: int, customers: int = 20_000) -> dict[str, Path]:
    """Each customer buys mostly from one of 200 shelves, and on a shelf mostly its first products."""
    rng = np.random.default_rng(0)
    buyer = rng.integers(customers, size=customers * 15)
    shelf = np.where(rng.random(len(buyer)) < 0.7, buyer % 200, rng.integers(200, size=len(buyer)))
    place = (rng.random(len(buyer)) ** 3 * (products // 200)).astype(int)
    days = pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(365, size=len(buyer)), "D")
    sales = pd.DataFrame({"customer_id": buyer, "product_id": place * 200 + shelf, "date": days})
    sales.to_csv(folder / "purchases.csv", index=False)
    pd.DataFrame({"product_id": range(products), "price": 10}).to_csv(folder / "products.csv", index=False)
    return {name: folder / f"{name}.csv" for name in ("purchases", "products")}


def apart(work, *arguments):
    """In a process of its own, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def command(workspace: Path, *words: object) -> str:
    start = time.perf_counter()
    arguments = [sys.executable, "-m", "recsys", *map(str, words), "--workspace", str(workspace)]
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            raise RuntimeError(errors.read())
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 2**20:.1f} GB"


def contents(workspace: Path) -> tuple[list[str], list[str]]:
    """The models that can train, and some customers' ids."""
    data = Snapshot.of(Workspace.open(workspace)).imported
    return trainable(data), data.sample(40).customers.customer_id.tolist()


def lookup_ms(workspace: Path, ids: list[str]) -> float:
    snapshot, times = Snapshot.of(Workspace.open(workspace)), []
    model = stored_model(snapshot).model
    for customer_id in ids:
        start = time.perf_counter()
        offers_for(snapshot, model, snapshot.customer(customer_id), 5)
        times.append(time.perf_counter() - start)
    return median(times) * 1000


def measure(home: Path, files: dict[str, Path]):
    folder, out = home / "workspace", home / "out.csv"
    yield "`import`", command(folder, "import", *(f"--{TABLES[name].option}={path}" for name, path in files.items()))
    models, ids = apart(contents, folder)
    for name in models:
        yield f"`train --model {name}`", command(folder, "train", "--model", name)
    for name in models:
        yield f"`recommend --model {name}`", command(folder, "recommend", "--model", name, "--out", out)
    yield "`recommend --customer`", command(folder, "recommend", "--customer", ids[-1])
    for title in ("first", "next"):
        yield f"`campaign create`, {title}", command(folder, "campaign", "create", "--name", title, "--capacity", 500)
    yield "Python: one customer's offers with reasons", f"{apart(lookup_ms, folder, ids):.0f} ms"
    with server(home) as port:
        visitor = Visitor(port)
        first, again = ({page or "home": visitor.open(page) for page in PAGES} for _ in range(2))
        yield "Page: a customer", f"{median(visitor.open('customer', f'customer={each}') for each in ids):.2f} s"
        for title, waits in (("first visit", first), ("later visit", again)):
            yield f"Slowest page, {title}", f"{max(waits.values()):.1f} s ({max(waits, key=waits.get)})"
        yield "Largest page", f"{max(visitor.open(page) and visitor.received for page in PAGES) / 2**20:.1f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[5000, 100_000, 1_000_000])
    parser.add_argument("--wide", type=int, nargs="*", default=[50_000], help="products of a generated shop")
    parser.add_argument("--retail", type=Path, help="the UCI Online Retail file")
    options = parser.parse_args()
    cases = {f"{size:,} customers": (write_demo, size) for size in options.sizes}
    cases |= {"Online Retail": (None, 0)} if options.retail else {}
    cases |= {f"{size:,} products": (write_wide, size) for size in options.wide}
    results: dict[str, dict[str, str]] = {}
    for case, (write, size) in cases.items():
        with tempfile.TemporaryDirectory() as name:
            files = apart(write, Path(name), size) if write else {"purchases": options.retail}
            for step, figure in measure(Path(name), files):
                results.setdefault(step, {})[case] = figure
                print(case, step, figure, sep=" · ", file=sys.stderr, flush=True)
    print("| |", " | ".join(cases), "|\n|" + "---|" * (len(cases) + 1))
    for step, figures in results.items():
        print(f"| {step} |", " | ".join(figures.get(case, "–") for case in cases), "|")


if __name__ == "__main__":
    main()
