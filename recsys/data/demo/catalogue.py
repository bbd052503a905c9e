"""What the generated insurer and its shop sell, and to which life stages."""

# name, category, yearly price, features, needs; the first need is the main one
PRODUCTS = [
    ("Motor Third Party", "Motor", 310, "liability cover; low premium", "drive"),
    ("Motor Comprehensive", "Motor", 690, "liability cover; accidental damage; theft cover", "drive"),
    ("Roadside Assistance", "Motor", 85, "24-hour helpline; low premium", "drive; travel"),
    ("Windscreen Cover", "Motor", 45, "accidental damage; no excess", "drive"),
    ("Motorbike", "Motor", 380, "liability cover; theft cover", "drive; stay active"),
    ("Young Driver", "Motor", 840, "liability cover; app discounts", "drive; study"),
    ("Home Buildings", "Home", 340, "storm and flood; accidental damage", "protect the home"),
    ("Home Contents", "Home", 170, "theft cover; new for old", "protect the home; protect belongings"),
    ("Renters", "Home", 95, "theft cover; low premium; liability cover", "protect belongings; study"),
    ("Home Emergency", "Home", 120, "24-hour helpline; no excess", "protect the home"),
    ("Landlord", "Home", 420, "legal costs; lost income; storm and flood", "protect the home; run a business"),
    ("Holiday Home", "Home", 460, "storm and flood; theft cover", "protect the home; travel"),
    ("Term Life", "Life", 260, "lump sum; fixed premium", "provide for family"),
    ("Whole Life", "Life", 720, "lump sum; builds savings", "provide for family; retire well"),
    ("Mortgage Protection", "Life", 300, "lump sum; fixed premium", "provide for family; protect the home"),
    ("Income Protection", "Life", 410, "lost income; monthly payout", "provide for family; stay healthy"),
    ("Funeral Plan", "Life", 190, "lump sum; no medical check", "retire well; provide for family"),
    ("Health Essentials", "Health", 480, "hospital care; low premium", "stay healthy"),
    ("Health Plus", "Health", 1150, "hospital care; specialist visits; no excess", "stay healthy"),
    ("Dental", "Health", 210, "specialist visits; no medical check", "stay healthy"),
    ("Critical Illness", "Health", 390, "lump sum; hospital care", "stay healthy; provide for family"),
    ("Child Health", "Health", 240, "specialist visits; 24-hour helpline", "raise children; stay healthy"),
    ("Long-Term Care", "Health", 880, "monthly payout; hospital care", "retire well; stay healthy"),
    ("Single Trip", "Travel", 35, "cancellation; medical abroad; low premium", "travel"),
    ("Annual Travel", "Travel", 130, "cancellation; medical abroad; 24-hour helpline", "travel"),
    ("Winter Sports", "Travel", 70, "medical abroad; equipment cover", "stay active; travel"),
    ("Study Abroad", "Travel", 220, "medical abroad; liability cover", "study; travel"),
    ("Dog", "Pet", 330, "vet fees; liability cover", "care for pets"),
    ("Cat", "Pet", 180, "vet fees; low premium", "care for pets"),
    ("Horse and Rider", "Pet", 640, "vet fees; equipment cover", "care for pets; stay active"),
    ("Gadget", "Lifestyle", 90, "accidental damage; theft cover; app discounts", "protect belongings; study"),
    ("Bicycle", "Lifestyle", 75, "theft cover; equipment cover", "stay active; protect belongings"),
    ("Jewellery", "Lifestyle", 160, "theft cover; new for old", "protect belongings"),
    ("Sports Accident", "Lifestyle", 110, "lump sum; equipment cover", "stay active; stay healthy"),
    ("Education Savings", "Savings", 900, "builds savings; fixed premium", "raise children; study"),
    ("Junior Bond", "Savings", 55, "lump sum; low premium", "raise children"),
    ("Pension Plan", "Savings", 1500, "builds savings; monthly payout", "retire well"),
    ("Business Liability", "Business", 560, "liability cover; legal costs", "run a business"),
    ("Cyber Protection", "Business", 350, "legal costs; 24-hour helpline; lost income", "run a business"),
    ("Van and Tools", "Business", 610, "equipment cover; theft cover", "run a business; drive"),
]

# need: (what people search for, what they buy in the shop)
NEEDS = {
    "drive": (
        "car insurance quote; breakdown cover; cheap car cover",
        "car tyre pump; car dash camera; car wax kit; car roof box; motor oil",
    ),
    "protect the home": (
        "house insurance; flood damage; boiler cover",
        "home smoke alarm; home paint roller; garden hose; power drill; door lock",
    ),
    "protect belongings": (
        "stolen phone; contents cover; insure my laptop",
        "laptop sleeve; phone case; camera lens; watch box; headphones",
    ),
    "provide for family": (
        "life cover; protect my family; sick pay",
        "family planner; family photo frame; dining set; family board game; bunk bed",
    ),
    "stay healthy": (
        "private doctor; dentist costs; health plan",
        "vitamin pack; health monitor; first aid kit; electric toothbrush; health scales",
    ),
    "travel": (
        "holiday insurance; flight cancelled; travel cover",
        "travel suitcase; travel adapter; travel pillow; city guide; passport wallet",
    ),
    "stay active": (
        "ski cover; bike theft; sports injury",
        "bike helmet; ski goggles; running shoes; sports bottle; climbing rope",
    ),
    "care for pets": ("vet bills; puppy insurance; kitten cover", "dog lead; cat tree; pet food; pet bed; dog brush"),
    "raise children": (
        "saving for children; child cover; new baby",
        "baby stroller; baby monitor; school bag; toy bricks; baby bottle",
    ),
    "study": (
        "student insurance; first car; year abroad",
        "study desk lamp; study notebook; textbook stand; calculator; study backpack",
    ),
    "retire well": (
        "pension advice; care home costs; over 50 plan",
        "reading glasses; garden chair; crossword book; walking stick; heated blanket",
    ),
    "run a business": (
        "small business cover; sole trader; data breach",
        "office printer; office chair; card reader; label maker; tool belt",
    ),
}

# stage: (share of customers, mean age, mean income, its strongest needs)
STAGES = {
    "Student": (0.12, 22, 14_000, "study; protect belongings; travel"),
    "Young professional": (0.20, 30, 42_000, "travel; stay active; drive"),
    "Young family": (0.22, 36, 55_000, "raise children; provide for family; protect the home"),
    "Established": (0.20, 49, 68_000, "protect the home; drive; stay healthy"),
    "Self-employed": (0.10, 44, 60_000, "run a business; drive; provide for family"),
    "Retired": (0.16, 70, 31_000, "retire well; stay healthy; care for pets"),
}

# The second often follows the first.
ADD_ONS = [
    ("Motor Comprehensive", "Windscreen Cover"),
    ("Motor Third Party", "Roadside Assistance"),
    ("Home Buildings", "Home Contents"),
    ("Home Buildings", "Mortgage Protection"),
    ("Health Essentials", "Dental"),
    ("Annual Travel", "Winter Sports"),
    ("Business Liability", "Cyber Protection"),
    ("Child Health", "Education Savings"),
]
# Few hold both.
ALTERNATIVES = [
    ("Motor Third Party", "Motor Comprehensive"),
    ("Renters", "Home Buildings"),
    ("Health Essentials", "Health Plus"),
    ("Single Trip", "Annual Travel"),
    ("Term Life", "Whole Life"),
]

ITEM_STYLES = ["classic", "compact", "deluxe", "eco", "everyday", "premium"]
REGIONS = ["North", "South", "East", "West", "Central"]
FIRST_NAMES = {
    "F": "Ada Amara Bea Carmen Dina Elif Freya Hana Ines Jia Lena Maya Nora Priya Rosa Sofia Tara Vera Yara Zoe",
    "M": "Adam Ben Carlos Dev Emil Felix Hugo Ivan Jonas Kofi Leo Malik Nils Omar Pavel Ravi Sam Tomas Wei Yusuf",
}
LAST_NAMES = (
    "Abbott Baker Berg Chen Costa Dahl Diaz Evans Fischer Garcia Haddad Ito Jensen Khan Kowalski Larsen Martin "
    "Mensah Moreau Novak Okafor Patel Quinn Rossi Sato Silva Tanaka Usman Varga Walsh Young Zhang"
)
