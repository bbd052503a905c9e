"""The waits that a manager meets on the demo, measured at the server: python benchmarks/dashboard.py"""

import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from visitor import PAGES, Visitor, server

from recsys.workspace import jobs

PEOPLE, CLICKS, PAUSE = 10, 15, 3


def browse(port: int, seed: int) -> list[float]:
    rng, visitor, waits = random.Random(seed), Visitor(port), []
    for _ in range(CLICKS):
        time.sleep(rng.uniform(0, 2 * PAUSE))
        waits.append(visitor.open(rng.choice([*PAGES, *["customer"] * 5]), f"customer=C{rng.randint(1, 5000):05}"))
    return waits


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        demo, start = Path(folder) / "demo", time.perf_counter()

        def report(what: str, *waited_for: str) -> None:
            while any(jobs.status(demo, name).active for name in waited_for):
                time.sleep(0.2)
            print(f"| {what} | {time.perf_counter() - start:.1f} s |", flush=True)

        with server(Path(folder)) as port:
            (visitor := Visitor(port)).open("")
            report("From starting the server to the first page")
            start = time.perf_counter()
            visitor.open("", press="Build the demo")
            while not any(demo.glob("imports/*/models/hybrid.zip")):
                time.sleep(0.1)
            visitor.open("customer")
            assert "The best offer for" in visitor.text
            report("From the demo click to a first personal offer")
            report("… to all three models, auto and their comparison", "training", "compare")
            report("… to a call list", "forecast")
            for page in PAGES:
                visitor.open(page)
            visitor.open("models")
            visitor.open("models", press="Train again")
            with ThreadPoolExecutor(PEOPLE) as pool:
                waits = np.concatenate(list(pool.map(browse, [port] * PEOPLE, range(PEOPLE))))
            assert any(job.state == "running" for job in jobs.all_jobs(demo))
            median, most = np.quantile(waits, [0.5, 0.95])
            print(f"| A page, with {PEOPLE} people and training under way | {median:.2f} s; 95% in {most:.2f} s |")
            jobs.stop_all(demo)


if __name__ == "__main__":
    main()
