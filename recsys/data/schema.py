"""The tables that can be imported, the roles their columns play, and the names CRMs give those columns."""

import re
from dataclasses import dataclass
from typing import Literal

# Prefixes keep a user's column names apart from the role names.
ATTRIBUTE = "attribute:"
CONTACT = "contact:"

Kind = Literal["id", "text", "date", "number"]


def plain(header: str) -> str:
    """A header without case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", header.casefold())


@dataclass(frozen=True)
class Role:
    name: str
    label: str
    kind: Kind
    synonyms: str  # plain headers, the most telling first
    required: bool = False

    @property
    def headers(self) -> list[str]:
        return [plain(self.name), *self.synonyms.split()]


@dataclass(frozen=True)
class Table:
    name: str
    label: str
    summary: str
    roles: tuple[Role, ...]
    keeps_other_columns: bool = False

    @property
    def option(self) -> str:
        return self.name.replace("_", "-")


def _ids(nouns: str) -> str:
    endings = ("id", "no", "number", "nr", "num", "code", "key", "ref", "reference")
    return " ".join(f"{noun}{ending}" for noun in nouns.split() for ending in endings)


_CUSTOMER_IDS = (
    f"{_ids('customer client cust user contact account member policyholder insured party')} idcustomer idclient "
    "kundennummer kundennr кодклиента idклиента customer client user policyholder kunde клиент"
)
_CUSTOMER_NAMES = "customername clientname fullname contactname accountname"
_PRODUCT_IDS = f"{_ids('product item article stock')} sku artikelnummer кодтовара product products item"
_PRODUCT_NAMES = "productname itemname producttitle title productdescription description"

CUSTOMER = Role("customer_id", "Customer", "id", f"{_CUSTOMER_IDS} {_CUSTOMER_NAMES} account contact", True)
PRODUCT = Role(
    "product_id",
    "Product",
    "id",
    f"{_PRODUCT_IDS} policytype producttype produkt товар продукт {_PRODUCT_NAMES} policy policies plan",
    True,
)
DATE = Role(
    "date",
    "Date",
    "date",
    "purchasedate orderdate invoicedate saledate transactiondate startdate effectivedate inceptiondate closedate "
    "dateofpurchase purchasedon eventdate eventtime timestamp datetime createdon createddate createdat datum "
    "дата датаоплаты датасоздания day time",
)
PRICE = Role("price", "Unit price", "number", "unitprice listprice annualpremium premium preis цена")
_CUSTOMER_ROLES = (
    Role("customer_id", "Customer", "id", f"{_CUSTOMER_IDS} id {_CUSTOMER_NAMES} account contact", True),
    Role("name", "Name", "text", f"{_CUSTOMER_NAMES} фио"),
    Role("first_name", "First name", "text", "forename givenname vorname имя"),
    Role("last_name", "Last name", "text", "surname familyname nachname фамилия"),
    Role(
        "consent",
        "Agreed to be contacted",
        "text",
        "marketingconsent contactconsent phoneconsent gdprconsent consentgiven optin optedin marketingoptin "
        "maycontact cancontact contactable oktocontact",
    ),
    Role(
        "opt_out",
        "Asked not to be contacted",
        "text",
        "donotcall donotcontact donotphone donotallowphonecalls dnc optedout marketingoptout unsubscribed "
        "emailoptout hasoptedoutofemail",
    ),
    Role("owner", "Owner", "text", "accountowner contactowner ownername accountmanager salesrep agent advisor adviser"),
)

_TABLES = (
    Table(
        "purchases",
        "Purchases",
        "One row for each product that a customer bought.",
        (
            CUSTOMER,
            PRODUCT,
            DATE,
            Role("quantity", "Quantity", "number", "qty units menge количество"),
            Role("amount", "Amount", "number", "total totalamount linetotal revenue sales value premium betrag сумма"),
            Role("end_date", "End date", "date", "expirydate expirationdate lapsedate terminationdate validuntil"),
            Role("status", "Status", "text", "orderstatus policystatus linestatus stage статус"),
            Role("product_name", "Product name", "text", _PRODUCT_NAMES),
            PRICE,
            Role("name", "Customer name", "text", _CUSTOMER_NAMES),
            *_CUSTOMER_ROLES[-3:],
        ),
    ),
    Table(
        "holdings",
        "Holdings sheet",
        "One row a customer, with a yes/no column for each product.",
        _CUSTOMER_ROLES,
        keeps_other_columns=True,
    ),
    Table(
        "customers",
        "Customers",
        "One row a customer: name, contact details, consent, owner and any attributes.",
        _CUSTOMER_ROLES,
        keeps_other_columns=True,
    ),
    Table(
        "products",
        "Products",
        "One row a product: name, price, margin, and the features and needs it covers.",
        (
            Role("product_id", "Product", "id", f"{_PRODUCT_IDS} id code {_PRODUCT_NAMES} name", True),
            Role("name", "Name", "text", "productname itemname producttitle title"),
            Role("category", "Category", "text", "productcategory productfamily family productline group type"),
            Role("description", "Description", "text", "productdescription details"),
            PRICE,
            Role("margin", "Margin", "number", "unitmargin profit commission"),
            Role("features", "Features", "text", "feature benefits"),
            Role("needs", "Needs", "text", "need"),
        ),
        keeps_other_columns=True,
    ),
    Table(
        "impressions",
        "Click log",
        "One row for each time an offer was shown, and whether it was clicked.",
        (
            CUSTOMER,
            PRODUCT,
            Role("clicks", "Clicks", "text", "click clicked isclick response responded", True),
            Role("impressions", "Times shown", "number", "impression views shown displays"),
            DATE,
            Role("query", "Search term or campaign", "text", "searchterm search keyword campaign"),
        ),
        keeps_other_columns=True,
    ),
    Table(
        "source_events",
        "Other business: purchases",
        "What the same customers bought in another line of business, such as a shop.",
        (CUSTOMER, Role("item_id", "Item", "id", f"productid {_PRODUCT_IDS}", True), DATE),
    ),
    Table(
        "source_items",
        "Other business: items",
        "A description of each item of the other line of business.",
        (
            Role("item_id", "Item", "id", f"productid {_PRODUCT_IDS} id", True),
            Role("description", "Description", "text", f"{_PRODUCT_NAMES} name text"),
        ),
    ),
    Table(
        "graph",
        "Knowledge graph",
        "Links between products, their features and the needs they meet.",
        (
            Role("head", "From", "id", "from source subject", True),
            Role("head_type", "From type", "text", "fromtype sourcetype", True),
            Role("relation", "Relation", "text", "predicate link", True),
            Role("tail", "To", "id", "to target object", True),
            Role("tail_type", "To type", "text", "totype targettype", True),
        ),
    ),
)
TABLES = {table.name: table for table in _TABLES}

# Small files that campaigns read. They go through the same reader, but are not part of a data set.
ID_LIST = Table("ids", "Customer list", "One customer id a row.", _CUSTOMER_ROLES[:1])
OUTCOMES = Table(
    "outcomes",
    "Outcomes",
    "Who bought, among the called customers and the control group alike.",
    (
        _CUSTOMER_ROLES[0],
        Role("product_id", "Product", "id", _PRODUCT_IDS),
        Role("bought", "Bought", "text", "outcome result accepted purchased converted conversion sold"),
    ),
)

KNOWN_HEADERS = frozenset(header for table in _TABLES for role in table.roles for header in role.headers)
CONTACT_HEADER = re.compile(
    r"e?mail|phone|mobile|^tel$|^fax|^cell$|address|street|iban|passport|^ssn$|nationalid|"
    r"^(first|last|middle|nick|full|sur|user|display|customer|client|contact|account|company|spouse)?name$|телефон"
)
TRAIT_HEADER = re.compile(
    r"^(age|sex|gender|male|female|country|region|city|state|segment|occupation|maritalstatus|married|birthyear|"
    r"birthdate|dateofbirth|income|(is)?active(member)?|churn(ed)?|exited|smoker|retired|vip|newbie|"
    r"(has)?(children|kids)|homeowner)$"
)
