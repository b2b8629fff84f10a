"""The words that ask for a computation or name a kind of column, in English and some German, French and Spanish.

They only say what is to be done. What it is done to comes from the table's own words. All are folded.
"""

import functools
import re

from kpedge.text import terms


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that never name anything.
SMALL = _set(
    """a an the of in on at to for from with by into across and or is are was were be been being am do does did has
    have had having i we you he she they it me us my our your his her their its them this that these those there here
    what whats which who whom when where how much many so far up out all any some each every ever as just please then
    about also again now still currently yet already got get gets can could would will let know want need like tell give
    show find calculate compute say look ok okay thanks under during within throughout per only both same one ones
    s d ll ve re m actually exactly roughly approximately really whole entire everything anything everyone thing things
    stuff through via around onto inside among amongst than if but according based down back off together
    der die das den dem des ein eine einen einer und oder ist sind war waren haben habe hat hatten wir ich fur im am bei
    beim von vom mit zu zum zur auf aus an wie viel viele was wer welche welcher welches unser unsere mein meine es gibt
    wurde wurden alle bisher le la les de du en pour nous avons je ai est quel quelle el los las del para por hemos cual
    """
)
# What the rows may be, or else what only some of them are about.
TOPICS = _set(
    """book books bill bills fee fees charges trip trips travel shopping shop stock products jobs sessions visits
    cash orders sales members work harvest store people
    """
)
# What all rows may have undergone, or else only those of some status.
STATES = _set(
    """done finished complete completed sent booked used left read watched seen collected invoiced billed ordered
    attended current full sold taken given gone played working running filled
    """
)
# Words for a table and its rows, and for what any table records. A question can mostly do without them.
GENERIC = _set(
    """table tables sheet sheets spreadsheet workbook file files csv xlsx excel export document list lists listed
    data log logged record records recorded row rows line lines entry entries item items column columns tracker
    register tab transaction transactions statement statements account accounts bank ledger time times single
    individual number numbers figure figures amount amounts value values worth money cost costs costing price prices
    priced charge charged payment payments purchase purchases expense expenses order sale sell selling make made
    making come comes came go goes went going take takes took put use own owned keep kept hold holds held contain
    contains include includes including included marked shown shows appear appears happen happened worked person
    persons someone category type kind kinds types status unit units piece pieces day days week weeks month months
    quarter year years date dates period pounds euros dollars quid shopped visit visited aside usually normally end
    ended name names named called address part parts score scores scored mark marks result results level levels
    degree degrees night nights session fell fall works live lives lived stay stayed finish cover covered drive
    drove driven travelled traveled clock clocked rack racked manage managed bring brought run eat ate see saw watch
    play attend collect produce produced generate generated pick picked harvested donate donated gave send issued
    placed counted fill stored product job member told over lot lots long big large size sized tabelle liste zeilen
    eintrage buchungen geld euro betrag kosten gekostet mal monat jahr fois veces
    """
)
GENERIC |= TOPICS | STATES
MONEY_OUT = _set(
    """spend spends spent spending spendings pay pays paid paying payment payments buy bought buying purchase
    purchases purchased expense expenses expenditure outgoing outgoings cost costs costing expensive dearest
    priciest cheapest bill bills debit debits withdrawal withdrawals withdrawn ausgegeben ausgabe ausgaben bezahlt
    gezahlt gekostet soll depense depenses paye gastado gastamos gaste gasto gastos
    """
)
MONEY_IN = _set(
    """earn earns earned earning earnings income incomings incoming receive received receipts revenue revenues
    takings turnover credit credits deposit deposits deposited sales raised einnahme einnahmen eingenommen verdient
    erhalten gutschrift umsatz recu recettes ingresos
    """
)
# Of these, the ones that cannot be said of the other side's money.
ONLY_OUT = re.compile(r"\b(?:spen[dt]|expen[sd][ei](?!v)|outgoing|ausg[ae]|depens|gast[aeo])")
# The names of a table of what its owner spends.
OF_SPENDING = re.compile(
    rf"{ONLY_OUT.pattern}|\b(?:bank|card|statement|account|budget|payee|merchant|balance|debit|konto)"
)
ONLY_IN = re.compile(r"\b(?:earn|incom|revenue|takings|turnover|sales\b|einnahm|eingenommen|umsatz|ingresos)")
# Said of many payments, and hardly of one price.
OF_ACCOUNTS = re.compile(rf"{ONLY_OUT.pattern}|{ONLY_IN.pattern}|transaction|purchase|payment|c[ao]me in\b|went out\b")
PHRASE_IN = (
    r"(?:c[ao]mes?|coming|brought|bring) in|(?:paid|money|went|t(?:ook|aken?)) in(?=\W*$| (?:in|on|from|to|during)\b)"
    r"|(?:pay|paid) (?:us|me)|(?:get|got|(?<=was i )|(?<=were we ))\s?paid"
)
PHRASE_OUT = r"(?:went|go(?:es|ne|ing)?|paid|money|t(?:ook|aken?)) out\b"

# What a column may be called if it holds such a thing, the likeliest first.
NAMES = {
    "money": "total amount betrag montant importe summe value revenue sales gross cost spent paid price preis prix "
    "precio fee salary pay wage rent net charge donation debit credit gbp eur usd",
    "count": "quantity units stock count copies pieces sold menge anzahl stuck bestand quantite cantidad",
    "sold": "sold quantity units",
    "far": "distance km miles mileage length strecke",
    "long": "duration length minutes hours time nights days pages distance km miles dauer",
    "heavy": "weight kg grams lb mass gewicht",
    "tall": "height elevation cm hohe",
    "old": "age alter",
    "hot": "temperature temp",
    "wet": "rain rainfall precipitation",
    "fast": "speed",
    "good": "score rating mark grade points result stars",
    "class": "category kategorie categorie categoria type group kind",
    "who": "name person employee member student pupil player customer client donor rep salesperson staff driver "
    "author owner assigned assignee guest volunteer tenant payee supplier vendor merchant",
    "where": "payee merchant shop store vendor supplier location place city town region country venue description",
}
NO_MEASURE = re.compile(
    r"(?:^|\W)(?:id|no|nr|number|nummer|ref|reference|code|phone|tel|mobile|zip|plz|sku|isbn|#)\W*$"
)
YEAR_COLUMN = re.compile(r"(?:\w+ )?(?:year|jahr|annee|ano)(?: \w+)?|published|released|built|vintage")
# Adding these up means nothing.
RUNNING = re.compile(r"balance|saldo|kontostand|running|cumulative|odometer|reading")
OF_ONE = re.compile(r"price|preis|prix|precio|\b(?:unit|each|rate)\b")
STATE_COLUMN = re.compile(r"status|stage|progress|outcome|condition")
CURRENCY_COLUMN = re.compile(r"currency|ccy|wahrung|devise|moneda")
UNIT_COLUMN = re.compile(r"units?|uom|einheit")
# They show what an embedder's score is for words that have nothing to do with each other.
UNRELATED = ("river", "opinion", "yellow", "engine", "grammar", "planet", "carpet")
# Labels that say by themselves that money came in.
INCOME_LABELS = _set("income in credit cr salary wages revenue einnahme einnahmen gehalt gutschrift haben")
UNITS_OF_TIME = {"day": "day", "date": "day", "daily": "day", "week": "week", "weekly": "week", "month": "month"}
UNITS_OF_TIME |= {"monthly": "month", "monat": "month", "quarter": "quarter", "quarterly": "quarter", "year": "year"}
UNITS_OF_TIME |= {"yearly": "year", "annual": "year", "jahr": "year"}
# To count rows would be no answer to "how many" of these.
MEASURES = _set(
    "people persons minutes hours nights days weeks months years miles km kilos litres pounds euros dollars"
)
FILES = _set("file files document documents docs folder folders spreadsheets pdfs emails mails letters dateien")
UNPAID = _set("outstanding owe owes owed owing unsettled")
YES = _set("yes y true x ✓ ✔ ja oui si")
NO = _set("no n false nein non - – ✗")

_SAME = {
    "qty": "quantity",
    "kilometre": "km",
    "kilometer": "km",
    "kms": "km",
    "kilo": "kg",
    "kilogram": "kg",
    "hr": "hour",
    "hrs": "hour",
    "min": "minute",
    "liter": "litre",
    "temp": "temperature",
    "dept": "department",
    "kcal": "calorie",
    "maximum": "max",
    "ran": "run",
    "ate": "eat",
    "swam": "swim",
    "swum": "swim",
    "rode": "ride",
    "ridden": "ride",
    "won": "win",
    "lost": "loss",
    "lose": "loss",
    "drew": "draw",
    "sell": "sold",
    "selling": "sold",
    "spent": "spend",
    "gave": "donate",
    "children": "child",
    "women": "female",
    "men": "male",
    "canceled": "cancel",
    "rainfall": "rain",
    "petrol": "fuel",
    "gasoline": "fuel",
}


@functools.lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    return terms.stem(_SAME.get(word) or _SAME.get(word.removesuffix("s"), word))


def beginnings(root: str) -> set[str]:
    """What every word with that stem starts with, one of."""
    return {root[: max(len(root) - 2, 3)], *(word for word in _SAME if stem(word) == root)}


def of(label: str) -> list[str]:
    """The words of a column's name, a cell or a file's name."""
    return re.findall(r"[^\W_]+", terms.fold(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|['’]s\b", " ", label)))


def stems(label: str) -> list[str]:
    return [stem(word) for word in of(label)]


def runs(places: list[int]) -> list[list[int]]:
    """Places of words, as far as they follow each other."""
    found: list[list[int]] = []
    for place in places:
        if found and place - found[-1][-1] == 1:
            found[-1].append(place)
        else:
            found.append([place])
    return found
