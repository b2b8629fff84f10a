"""Whether a question is one to compute, and over which table. A fact that one cell or passage holds is looked up."""

from kpedge.tables import flows, measures, words
from kpedge.tables.columns import Kind
from kpedge.tables.frames import Frame
from kpedge.tables.mentions import Mentions
from kpedge.tables.query import Among, Operation, Query, Within
from kpedge.tables.request import Request, Role
from kpedge.tables.sense import Sense


def fits_any_table(asked: Request) -> bool:
    """Whether it may be about a table that has none of its words: "What did we spend in May?"."""
    roles = {mark.role for mark in asked.marks}
    is_generic = all(word in words.SMALL | words.GENERIC | words.MONEY_OUT for word in asked.unmarked_words)
    adds_up = not roles.isdisjoint((Role.SUM, Role.MEAN, Role.MEDIAN, Role.PERIOD, Role.MONEY_IN, Role.MONEY_OUT))
    return is_generic or adds_up or bool(words.OF_ACCOUNTS.search(" ".join(asked.words)))


def may_be_about(sense: Sense, *, is_chosen: bool) -> bool:
    """Before any model is asked. A table that `is_chosen` is in the only document that there is."""
    found, frame = sense.found, sense.frame
    if not sense.operation or _is_about_files(sense):
        return False
    if found.weight < 1 and not (is_account(sense) or _is_price_list(sense)):
        # "How many employees are there?" may name the rows in its own word.
        names_rows = any([mark.places.stop] == found.unknown for mark in found.of_role(Role.COUNT))
        has_dates = frame.is_log and sense.first(Role.PERIOD)
        if not (frame.is_spreadsheet and (is_chosen or found.weight or names_rows or has_dates)):
            return False
    return not flows.is_other_side(sense)


def is_about(sense: Sense, *, is_chosen: bool) -> bool:
    """Once every word is accounted for. Common words point at a table only if they are its own."""
    found = sense.found
    cues = {place for mark in found.marks for place in mark.places}
    names_column = any(each.is_whole and cues.isdisjoint(each.places) for each in found.columns)
    is_named = found.weight >= 1 or found.titled or found.values or names_column
    return bool(is_chosen or is_named or is_account(sense) or _is_price_list(sense))


def unlikeliness(sense: Sense) -> tuple[float, ...]:
    """Sorts first the table that the question is likeliest to be about."""
    found, frame = sense.found, sense.frame
    asked = [mark.period for mark in found.marks if mark.period]
    days = set(filter(None, frame.days(frame.dates[0]))) if asked and frame.dates else set()
    has_dates = any(period.holds(day) for period in asked for day in days)
    is_paid = sense.flow and (sense.is_of_accounts or sense.is_past)
    is_spent = bool(is_paid and frame.is_log and words.OF_SPENDING.search(frame.names))
    is_named = found.titled or any(each.is_whole and each.column.kind is Kind.NUMBER for each in found.columns)
    fit = -int(found.weight), not has_dates, not is_named, not is_spent, -round(found.weight, 1)
    return len(found.unknown), *fit, not frame.is_spreadsheet, -_rows(found)


def is_one_cell(sense: Sense) -> bool:
    """As for "How many pages has Low Tide?", and for "How much is the rent?", which asks for a price."""
    frame = sense.frame
    if frame.size == 1 or names_one_row(sense):
        return True
    if sense.operation is not Operation.SUM or sense.pick or sense.first(Role.SUM, Role.EACH):
        return False
    return not ((frame.is_spreadsheet or frame.is_log) and (sense.is_past or sense.is_of_accounts))


def is_lookup(sense: Sense, query: Query) -> bool:
    """Whether it only sounds like a computation."""
    if is_one_cell(sense):
        return True
    if sense.pick:  # "When is the last payment due?" is about none that was made.
        return query.is_by_date and sense.pick.text in ("first", "last") and sense.says(r"is\b") and not sense.is_past
    if query.operation is Operation.LIST:
        return not _asks_for_all(sense, query)
    if query.operation is Operation.SUM and not sense.first(Role.SUM):
        return not _adds_up(sense, query)
    is_rate = query.per and sense.asks(Role.HOW_MUCH)
    return bool(is_rate and not sense.is_past and not sense.is_of_accounts)


def is_account(sense: Sense) -> bool:
    """Any list of dated amounts can tell what was spent in May, or on whom the most."""
    is_summed = sense.flow and (
        sense.first(Role.PERIOD) or (sense.pick and sense.says(r"(?:we|i) (?:pa|b)|month|week"))
    )
    # "What did we pay for electricity?" is about a kind of thing, and "for the drill" about one.
    unknown = sense.found.unknown
    is_kind = sense.flow and unknown and sense.words[unknown[0] - 1] not in ("the", "a", "an", "my", "our")
    is_ours = is_kind and (sense.asks(Role.MEAN) or (sense.is_past and sense.says(r"(?:we|i|us)\b")))
    return bool(sense.is_of_accounts or is_summed or is_ours) and _has_money(sense.frame)


def _is_price_list(sense: Sense) -> bool:
    """Any list of things with prices can tell "the most expensive item"."""
    frame, pick = sense.frame, sense.pick
    if not (pick and pick.hint == "money" and sense.says(r"(?:thing|item|product)s?\b")) or sense.found.unknown:
        return False
    has_prices = any(map(measures.is_price, measures.fitting(frame, "money")))
    return frame.is_spreadsheet and has_prices and not (frame.is_log or sense.is_past)


def _is_about_files(sense: Sense) -> bool:
    """As "Which files mention rent?" is, and "How many quotes do I have?" where a quote has a table."""
    found = sense.found
    named = {place for each in (*found.values, *found.columns) for place in each.places}
    if not sense.head or sense.head[-1] in named:
        return False
    is_only_titled = not (sense.frame.is_spreadsheet or named) and sense.head[-1] in found.titled
    return (is_only_titled and not sense.frame.is_log) or sense.words[sense.head[-1]] in words.FILES


def _has_money(frame: Frame) -> bool:
    return frame.is_log and bool(measures.fitting(frame, "money"))


def _rows(found: Mentions) -> int:
    """No more than these have its values."""
    counts = [sum(map(each.column.labels.__getitem__, each.labels)) for each in found.values]
    return min(counts, default=found.frame.size)


def names_one_row(sense: Sense) -> bool:
    frame, values = sense.frame, sense.found.values
    if sense.first(Role.NOT) or len({each.column for each in values}) < len(values) or _rows(sense.found) > 1:
        return False
    keys = [
        each for each in values if len(each.column.labels) > frame.size / 2 or not frame.is_spreadsheet or frame.is_log
    ]
    if not keys or any(each.is_negated for each in values):
        return False
    has_only_prices = measures.quantity(frame) and all(map(measures.is_price, measures.fitting(frame, "money")))
    if has_only_prices and (sense.first(Role.SUM) or sense.says("worth")):
        return not (frame.is_spreadsheet and sense.is_money)
    # A payee who was paid once may as well have been paid often.
    is_tally = sense.says(r"spen[dt]|times|often|altogether|in total|so far") or sense.first(Role.PERIOD)
    return not (frame.is_log and frame.is_spreadsheet and is_tally)


def _asks_for_all(sense: Sense, query: Query) -> bool:
    frame = sense.frame
    if sense.asking:
        return bool(query.conditions or query.target or (frame.is_spreadsheet and sense.found.titled))
    if query.target and sense.found.titled and sense.is_plural(sense.head) and frame.is_spreadsheet:
        return True
    if not query.conditions or (sense.says(r"who\b") and not query.target and frame.is_log):
        return False
    if any(isinstance(each, Within) or each.is_negated for each in query.conditions) or sense.is_plural(sense.head):
        return True
    if not frame.is_spreadsheet:
        return query.target is not None and len(query.target.labels) == frame.size
    if _has_money(frame):  # "Who is our broadband with?" is about now.
        return sense.is_past or bool(sense.head)
    return bool(
        sense.head or sense.is_past or sense.says(r"who\b|wer\b|what (?:is )?(?:in|on|at|kept|stored)\b|what needs")
    )


def _adds_up(sense: Sense, query: Query) -> bool:
    """For a question with no word such as "total"."""
    frame, measure = sense.frame, query.measure
    assert measure
    if not (query.factor or measures.is_additive(measure) or (sense.flow and frame.is_log)):
        return False
    has_value = any(isinstance(each, Among) and not each.is_negated for each in query.conditions)
    if sense.asks(Role.COUNT):
        return sense.is_past or not has_value or frame.is_log or measure is measures.quantity(frame)
    # "How much is the broadband each month?" asks for its price.
    is_split = query.group and not (query.group.unit and sense.says(r"how much (?:is|are|does|do)\b"))
    return (frame.is_spreadsheet or frame.is_log) and bool(sense.is_past or is_split or sense.is_of_accounts)
