"""The tables that can be imported, the roles their columns play, and the names CRMs give those columns."""

import re
from dataclasses import dataclass, replace
from typing import Literal

# Prefixes keep a user's column names apart from the role names.
ATTRIBUTE = "attribute:"
CONTACT = "contact:"

type Kind = Literal["id", "text", "date", "number"]


def plain(header: str) -> str:
    """A header without case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", header.casefold())


def spellings(header: str) -> list[str]:
    """A plain header, then the same without a unit in brackets and Salesforce's affixes."""
    return [plain(header), plain(re.sub(r"^.*: |\s*[(\[].*[)\]]$|__c$|[ _](eur|usd|gbp|utc)$", "", header, flags=re.I))]


@dataclass(frozen=True)
class Role:
    name: str
    label: str
    kind: Kind
    synonyms: str  # plain headers, the most telling first
    required: bool = False

    @property
    def headers(self) -> list[str]:
        listed = self.synonyms.split()
        return listed if plain(self.name) in listed else [plain(self.name), *listed]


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
    f"{_ids('customer client cust policyholder insured party user contact member')} idcustomer idclient cif "
    "kundennummer kundennr kundenid numéroclient idcliente кодклиента idклиента customer client cust user policyholder "
    f"kunde cliente клиент {_ids('account')} associatedcontactid associatedcontactids associatedcompanyids"
)
_CUSTOMER_NAMES = "customername clientname fullname contactname accountname policyholdername companyname kundenname"
_CUSTOMER_LAST_RESORTS = "account contact customeremail email emailaddress"
_PRODUCT_IDS = (
    f"{_ids('product prod item article stock')} sku lineitemsku variantsku artikelnummer artikelnr produktnummer "
    "кодтовара product products item items"
)
_PRODUCT_NAMES = "productname itemname lineitemname producttitle"
_PRODUCT_TEXTS = "title productdescription description"

CUSTOMER = Role("customer_id", "Customer", "id", f"{_CUSTOMER_IDS} {_CUSTOMER_NAMES} {_CUSTOMER_LAST_RESORTS}", True)
PRODUCT = Role(
    "product_id",
    "Product",
    "id",
    f"{_PRODUCT_IDS} existingproduct produkt produit producto artikel товар продукт {_PRODUCT_NAMES} policytype "
    f"producttype productsheld policy policies plan {_PRODUCT_TEXTS}",
    True,
)
DATE = Role(
    "date",
    "Date",
    "date",
    "purchasedate orderdate invoicedate saledate transactiondate startdate policystartdate policystart effectivedate "
    "inceptiondate issuedate dateopened opendate closedate actualclosedate dateofpurchase purchasedon eventdate "
    "eventtime timestamp datetime createdon createddate createdate createdat datum kaufdatum bestelldatum beginn fecha "
    "дата датаоплаты датасоздания day time",
)
PRICE = Role("price", "Unit price", "number", "unitprice listprice salesprice lineitemprice priceperunit preis цена")
_CONTACT_RULES = (
    Role(
        "consent",
        "Agreed to be contacted",
        "text",
        "phoneconsent contactconsent marketingconsent maycontact cancontact contactable oktocontact oktocall",
    ),
    Role(
        "opt_out",
        "Asked not to be contacted",
        "text",
        "donotcall donotcontact donotphone donotallowphonecalls",
    ),
    Role(
        "owner",
        "Owner",
        "text",
        "accountowner contactowner ownername accountmanager relationshipmanager salesrep salesperson agent agentname "
        "advisor adviser broker companyowner opportunityowner dealowner betreuer ownerid",
    ),
)
_CUSTOMER_ROLES = (
    Role(
        "customer_id", "Customer", "id", f"{_CUSTOMER_IDS} id recordid {_CUSTOMER_NAMES} {_CUSTOMER_LAST_RESORTS}", True
    ),
    Role("name", "Name", "text", "customername clientname fullname contactname policyholdername customer client фио"),
    Role("first_name", "First name", "text", "forename givenname vorname имя"),
    Role("last_name", "Last name", "text", "surname familyname nachname фамилия accountname companyname"),
    *_CONTACT_RULES,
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
            Role("quantity", "Quantity", "number", "qty units lineitemquantity menge anzahl количество"),
            Role(
                "amount",
                "Amount",
                "number",
                "linetotal totalprice extendedamount totalamount total revenue sales value premium annualpremium "
                "premiumamount betrag umsatz сумма",
            ),
            Role(
                "end_date",
                "End date",
                "date",
                "policyenddate policyend expirydate expiry expirationdate lapsedate terminationdate validuntil validto "
                "dateclosed maturitydate enddatum ablauf cancellationdate canceldate",
            ),
            Role(
                "status",
                "Status",
                "text",
                "orderstatus policystatus linestatus contractstatus accountstatus financialstatus stage stagename "
                "dealstage transactiontype статус",
            ),
            Role(
                "cancelled",
                "Cancelled or returned",
                "text",
                "canceled iscancelled iscanceled cancelledat canceledat cancelledon cancellationdate canceldate "
                "returned isreturned isreturn refunded storniert",
            ),
            Role(
                "product_name", "Product name", "text", f"{_PRODUCT_NAMES} product item productdescription description"
            ),
            PRICE,
            Role("name", "Customer name", "text", f"{_CUSTOMER_NAMES} billingname customer client name"),
            *_CONTACT_RULES,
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
            Role("product_id", "Product", "id", f"{_PRODUCT_IDS} id code {_PRODUCT_NAMES} name {_PRODUCT_TEXTS}", True),
            Role("name", "Name", "text", f"{_PRODUCT_NAMES} product item title"),
            Role("category", "Category", "text", "productcategory productfamily family productline group type"),
            Role("description", "Description", "text", "productdescription details"),
            replace(PRICE, synonyms=f"{PRICE.synonyms} annualpremium premium"),
            Role("margin", "Margin", "number", "unitmargin grossmargin marginpercent marginpct profit commission"),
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
            Role("description", "Description", "text", f"itemdescription {_PRODUCT_NAMES} {_PRODUCT_TEXTS} name text"),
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
    r"mail|phone|telefon|mobil|handy|whatsapp|linkedin|^(tel|fax|cell)(no|nr|number)?\d?$|add?ress|street|stra(ss|ß)e|"
    r"iban|passport|^(ssn|nino?)$|socialsecurity|(national|tax)(id|number)|(card|account)(no|number)$|^(notes?|comments?|remarks?)$|"
    r"(?<!branch)(?<!segment)(?<!region)(?<!city)(?<!country)(?<!state)(?<!group)(?<!category)(?<!plan)(?<!product)"
    r"(?<!type)(?<!campaign)(?<!channel)(?<!store)name\d?$|телефон|почта|адрес|отчество|паспорт"
)
# What a click log records after a click would give the click away.
AFTER_CLICK_HEADER = re.compile(r"^(click(ed)?(time|at|date|on)|conver(ted|sion).*|purchased|bought|revenue|ctr)$")
TRAIT_HEADER = re.compile(
    r"^(age|sex|gender|male|female|country|region|city|state|segment|occupation|maritalstatus|married|birthyear|"
    r"birthdate|dateofbirth|income|(is)?active(member)?|churn(ed)?|exited|smoker|retired|vip|newbie|"
    r"(has)?(children|kids)|dependents|homeowner)$"
)
