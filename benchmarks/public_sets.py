"""The model comparison on public data, and DCDIR's two tables on a cross-domain set, as Markdown.

    python benchmarks/public_sets.py FOLDER [--sets NAME ...] [--cross NAME] [--seeds N]

FOLDER holds these files:

    zimnat.csv                         Train.csv of Zimnat and Zindi's insurance recommendation challenge:
                                       zindi.africa/competitions/zimnat-insurance-recommendation-challenge
    danish_train.csv, danish_test.csv  The purchase events of Bruun et al., RecSys 2022:
                                       github.com/simonebbruun/cross-sessions_RS
    online_retail.csv.gz               Daqing Chen's UCI Online Retail, saved as CSV: doi 10.24432/C5BW33
    amazon_{toys,beauty}_events.csv.gz Julian McAuley's Amazon reviews of 2014 (UCSD): user_id, item_id, date
    amazon_{toys,beauty}_items.csv.gz  Their metadata: item_id, title; for beauty also brand and categories (A|B|C)
"""

import argparse
import html
import sys
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from recsys.data.dataset import Dataset
from recsys.data.importing import load
from recsys.evaluation.compare import GAIN
from recsys.evaluation.protocols import cells_of, combined
from recsys.evaluation.sparsity import by_share, gain_over_others, loss_with_least, more_data_verdict
from recsys.evaluation.verdict import figures, verdict
from recsys.models.registry import MAIN, MODELS, trainable
from recsys.progress import silent

TARGET_PRODUCTS = 42  # as many as in the DCDIR paper
DEPARTMENTS = {"Bath & Body", "Fragrance", "Hair Care", "Makeup", "Skin Care", "Tools & Accessories"}


def read(file: Path, **columns: str) -> pd.DataFrame:
    """The file's columns under our names, as text: `read(file, customer_id="user")`."""
    table = pd.read_csv(file, usecols=list(columns.values()), dtype=str, keep_default_na=False)
    return pd.DataFrame({ours: table[theirs] for ours, theirs in columns.items()})


def most_bought(purchases: pd.DataFrame) -> pd.DataFrame:
    buyers = purchases.drop_duplicates(["customer_id", "product_id"]).product_id.value_counts().sort_index()
    return purchases[purchases.product_id.isin(buyers.nlargest(TARGET_PRODUCTS).index)]


def zimnat(folder: Path) -> Dataset:
    """Insurance holdings with profiles, and no purchase dates."""
    return load(holdings=folder / "zimnat.csv")


def danish(folder: Path) -> Dataset:
    """Dated insurance purchases, and no profiles."""
    columns = {"customer_id": "user_id", "product_id": "item_id", "date": "event_time"}
    parts = [read(folder / f"danish_{part}.csv", **columns) for part in ("train", "test")]
    return load(purchases=pd.concat(parts, ignore_index=True))


def invoice_lines(folder: Path) -> pd.DataFrame:
    columns = {"customer_id": "CustomerID", "product_id": "StockCode", "date": "InvoiceDate"}
    lines = read(folder / "online_retail.csv.gz", **columns, description="Description", quantity="Quantity")
    return lines[(lines.customer_id != "") & ~lines.pop("quantity").str.startswith("-")]


def retail(folder: Path) -> Dataset:
    """A gift shop's invoices, without returns and anonymous sales."""
    return load(purchases=invoice_lines(folder).drop(columns="description"))


def retail_bags(folder: Path) -> Dataset:
    """The gift shop cut in two. Our products are its best-selling bags; all but bags is the other business."""
    lines = invoice_lines(folder)
    titles = lines.pop("description").groupby(lines.product_id).last().str.lower()
    is_bag = lines.product_id.map(titles.str.contains(r"\bbag\b"))
    purchases = most_bought(lines[is_bag])
    words = titles[purchases.product_id.unique()].str.findall(r"\b(?!bag\b)[a-z]{3,}")
    products = pd.DataFrame({"needs": words.str[0], "features": words.str[1:].str.join("; ")})
    return load(
        purchases=purchases,
        products=products.reset_index(),
        source_events=lines[~is_bag].rename(columns={"product_id": "item_id"}),
        source_items=titles.rename_axis("item_id").reset_index(name="description"),
    )


def amazon(folder: Path) -> Dataset:
    """Our products are beauty categories: the need is their department, the features their shelves and top brands.

    The other business is toys. A review counts as a purchase.
    """
    reviews = {"customer_id": "user_id", "item_id": "item_id", "date": "date"}
    items = read(folder / "amazon_beauty_items.csv.gz", item_id="item_id", brand="brand", categories="categories")
    items["brand"] = items.brand.map(html.unescape)
    items["product_id"] = items.pop("categories").str.removeprefix("Beauty|")
    beauty = most_bought(read(folder / "amazon_beauty_events.csv.gz", **reviews).merge(items))
    brands = (
        beauty[beauty.brand != ""].groupby("product_id").brand.agg(lambda sold: list(sold.value_counts().index[:5]))
    )
    products = pd.DataFrame(
        {
            "product_id": category,
            "needs": "; ".join(shelf for shelf in category.split("|") if shelf in DEPARTMENTS),
            "features": "; ".join(name for name in category.split("|") + largest if name not in DEPARTMENTS),
        }
        for category, largest in brands.items()
    )
    return load(
        purchases=beauty[["customer_id", "product_id", "date"]],
        products=products,
        source_events=read(folder / "amazon_toys_events.csv.gz", **reviews),
        source_items=read(folder / "amazon_toys_items.csv.gz", item_id="item_id", description="title"),
    )


CROSS_SETS = {"amazon": amazon, "retail-bags": retail_bags}
SETS: dict[str, Callable[[Path], Dataset]] = {"zimnat": zimnat, "danish": danish, "retail": retail, **CROSS_SETS}


def markdown(table: pd.DataFrame) -> str:
    rows = [[table.index.name or "", *table.columns], ["---"] * (table.shape[1] + 1), *table.fillna("").itertuples()]
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows) + "\n"


def titled(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(index={name: kind.title for name, kind in MODELS.items()}).rename_axis("Model")


def study(protocol: str, data: Dataset, models: list[str], seeds: int) -> pd.DataFrame:
    results = []
    for name, cell in cells_of(protocol, data, models, repeats=seeds).items():
        print(f"{protocol}: {name}", file=sys.stderr)
        results.append(cell(data, silent))
    return combined(results)


def comparison(name: str, data: Dataset) -> None:
    table = study("compare", data, trainable(data, ["recent", "ease", *MAIN]), 1)
    judged, values, low, high = verdict(table), *(figures(table, "all", column) for column in ("value", "low", "high"))
    shown = {"NDCG@10": values["ndcg@10"].map("{:.3f}".format)}
    shown["Gain over best sellers"] = pd.Series(
        {
            model: f"{values[GAIN][model]:+.3f} ({low[GAIN][model]:+.3f} to {high[GAIN][model]:+.3f})"
            for model in low.index
        }
    ).drop("popular")
    shown["Hit@3"] = values["hit@3"].map("{:.3f}".format)
    for group in ("existing", "new"):
        if group in set(table.group):
            part = figures(table, group)
            shown[f"NDCG@10, {part.customers.iloc[0]:,.0f} {group}"] = part["ndcg@10"].map("{:.3f}".format)
    shown["Coverage@10"] = values["coverage@10"].map("{:.0%}".format)
    print(f"## {name}\n\n{len(data):,} customers and {data.n_products:,} products. {judged.details[0]}\n")
    print(markdown(titled(pd.DataFrame(shown, values.index))))
    print(f"{judged.headline}\n", flush=True)


def dcdir_tables(name: str, data: Dataset, seeds: int) -> None:
    table = study("sparsity", data, [], seeds)
    print(f"## Sparsity on {name}\n\nBy the share of overlapping customers that train. Seeds: {seeds}.\n")
    for metric, title in (("ndcg", "NDCG"), ("recall@3", "Recall@3")):
        wide = by_share(table, metric)
        shown = wide.map("{:.3f}".format).mask(wide == wide.max(), wide.map("**{:.3f}**".format))
        shown["Loss at 10%"] = loss_with_least(wide).map("{:.1%}".format)
        shown.loc["DCDIR against the best other"] = gain_over_others(wide, "dcdir").map("{:+.1%}".format)
        margin = ((rows := table[(table.metric == metric) & (table.group == "100%")]).high - rows.low).max() / 2
        print(f"{title}, with 95% intervals of up to ±{margin:.3f} at 100%:\n\n{markdown(titled(shown))}")
    print(f"{more_data_verdict(table)}\n", flush=True)
    paths = study("paths", data, [], seeds).pivot_table("value", "group", "metric", sort=False)
    print(f"## Paths on {name}\n\nDCDIR with 10% of the overlapping customers. Seeds: {seeds}.\n")
    print(markdown(paths.set_axis(["NDCG", "Recall@3"], axis=1).map("{:.3f}".format).rename_axis("Paths")), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="*", choices=SETS, default=list(SETS), help="the sets to compare models on")
    parser.add_argument("--cross", nargs="*", choices=CROSS_SETS, default=["amazon"], help="those for DCDIR's tables")
    parser.add_argument("--seeds", type=int, default=3, help="of DCDIR's tables")
    options = parser.parse_args()
    for name in options.sets:
        comparison(name, SETS[name](options.folder))
    for name in options.cross:
        dcdir_tables(name, SETS[name](options.folder), options.seeds)


if __name__ == "__main__":
    main()
