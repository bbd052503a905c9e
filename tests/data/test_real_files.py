import pandas as pd
import pytest

from recsys.data.importing import Upload, import_tables, load
from recsys.data.schema import TABLES
from recsys.errors import UserError

pytestmark = pytest.mark.slow


def test_zimnat_needs_no_option(real_data):
    data, plain = load(holdings=real_data / "zimnat.csv"), pd.read_csv(real_data / "zimnat.csv", dtype={"ID": str})
    assert (len(data), data.n_products, list(data.profile)) == (29_132, 21, list(plain.columns[1:8]))
    assert data.bought.sum() == plain.iloc[:, 8:].to_numpy().sum()
    assert data.profile.join_date[data.row_of("4WKQSBB")] == pd.Timestamp("2019-02-01")


def test_online_retail_accounts_for_every_row(real_data):
    path = real_data / "online_retail.csv.gz"
    result, plain = import_tables({"purchases": path}), pd.read_csv(path, dtype=str)
    report, known = result.report.sources["purchases"], plain.dropna(subset="CustomerID")
    returns = (known.Quantity.astype(float) <= 0).sum()
    assert sorted(report.reasons.values()) == [returns, len(plain) - len(known)]
    assert (report.read, len(result.data.purchases)) == (541_909, len(known) - returns)
    assert report.mapping.roles["product_id"] == "StockCode"


def test_bank_holdings_with_picked_products(real_data):
    picked = [("products", "Personal Loan,Securities Account,CD Account,CreditCard")]
    data = load(holdings=Upload(real_data / "exports" / "bank_holdings.xlsx", picked))
    assert (len(data), data.n_products) == (5000, 4)
    assert "Online" in data.profile


def test_russian_orders_are_readable_and_have_no_customer(real_data):
    upload = Upload(real_data / "exports" / "orders_cp1251.csv")
    assert upload.read(TABLES["purchases"]).cells["Город"][0] == "Чита"
    with pytest.raises(UserError, match="no customer column"):
        load(purchases=upload)


def test_dynamics_shows_its_real_sheet(real_data):
    raw = Upload(real_data / "exports" / "dynamics_layout.xlsx").read(TABLES["customers"])
    assert (raw.sheet, raw.cells["Outcome Title"][0]) == ("Outcome", "Reduce agricultural emissions")
