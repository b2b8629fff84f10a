"""Which words of a question name a table, its columns and its values."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from kpedge.tables import measures, words
from kpedge.tables.columns import Column, Kind
from kpedge.tables.frames import Frame
from kpedge.tables.request import Mark, Request, Role
from kpedge.text import terms

# A column with more different texts describes its rows, and does not sort them into classes.
MAX_CLASSES = 60
_FILLERS = words.SMALL | words.GENERIC | words.MONEY_IN | words.MONEY_OUT
_SUBJECTS = ("i", "we", "they", "he", "she", "you")


@dataclass(frozen=True)
class Mention:
    """Words that name a column, or else its `labels`. They are `whole` if they leave out no word of that.

    `others` are labels that have the words too, and more. `rivals` could also be meant.
    """

    places: tuple[int, ...]
    column: Column
    labels: frozenset[str] = frozenset()
    is_whole: bool = True
    others: frozenset[str] = frozenset()
    rivals: frozenset[str] = frozenset()
    is_negated: bool = False


@dataclass
class Mentions:
    """`marks` are those of the request that no name overrules: "Best Buy" asks for no maximum.

    `titled` are the places of the words that name the table, and `unknown` those of the words that name nothing.
    """

    request: Request
    frame: Frame
    marks: list[Mark]
    values: list[Mention] = field(default_factory=list)
    columns: list[Mention] = field(default_factory=list)
    titled: list[int] = field(default_factory=list)
    unknown: list[int] = field(default_factory=list)

    def of_role(self, *roles: Role) -> list[Mark]:
        return [mark for mark in self.marks if mark.role in roles]

    def text(self, places: tuple[int, ...] | list[int]) -> str:
        return " ".join(self.request.words[min(places) : max(places) + 1])

    def is_telling(self, place: int) -> bool:
        word = self.request.words[place]
        return word not in _FILLERS and word.removesuffix("s") not in words.GENERIC

    @property
    def weight(self) -> float:
        """How surely the question is about this table."""
        cues = {place for mark in self.marks for place in mark.places}
        named = [each for each in (*self.values, *self.columns) if not cues.issuperset(each.places)]
        weights = {place: 0.4 if each.is_whole else 0.2 for each in named for place in each.places}
        weights |= dict.fromkeys(self.titled, 0.6)
        weight = sum(1 + each / 4 if self.is_telling(place) else each for place, each in weights.items())
        hints = {mark.hint for mark in self.marks} & {"far", "heavy", "hot", "wet", "fast", "sold"}
        return weight + any(measures.fitting(self.frame, hint) for hint in hints)

    def is_verb(self, place: int) -> bool:
        """As in "did I cycle" and "who scored". A table records what was done without naming it."""
        before = self.request.words[max(place - 2, 0) : place]
        if before[-1:] in (["ever"], ["not"]) or place + 1 in self.unknown:
            return False
        subject = next((each for each in self.values if each.places[-1] == place - 1), None)
        if subject and subject.places[0]:
            return self.request.words[subject.places[0] - 1] in ("did", "has", "does")
        return bool(before) and before[-1] in (*_SUBJECTS, "ve", "who")


def find(request: Request, frame: Frame) -> Mentions:
    found = Mentions(request, frame, list(request.marks))
    marked = {place: mark for mark in request.marks for place in mark.places}
    taken: set[int] = set()
    candidates = [*_of_columns(request, frame), *_of_values(request, frame)]
    for mention in sorted(candidates, key=lambda each: _strength(found, each), reverse=True):
        overruled = {marked[place] for place in mention.places if place in marked}
        if overruled and not _overrules(found, mention, overruled):
            continue
        if (
            mention.labels
            and not mention.is_whole
            and all(request.stems[p] in frame.title_stems for p in mention.places)
        ):
            continue
        # Several columns may share a word, and which of them is meant depends on the rest.
        is_shared = not mention.labels and any(each.places == mention.places for each in found.columns)
        if is_shared or taken.isdisjoint(mention.places):
            taken.update(mention.places)
            (found.values if mention.labels else found.columns).append(mention)
            keeps = () if mention.labels else (Role.SUM, Role.COUNT, Role.MONEY_IN, Role.MONEY_OUT)
            found.marks = [mark for mark in found.marks if mark not in overruled or mark.role in keeps]

    # "Ticket 2010" is no year.
    taken.update(place for mark in found.marks for place in mark.places if not (mark.period and mark.text.isdigit()))
    for mention in list(found.columns):
        if value := _value_beside(request, mention, taken):
            found.columns.remove(mention)
            found.values.append(value)
            found.marks = [mark for mark in found.marks if not (mark.period and mark.places[0] in value.places)]
            taken.update(value.places)
    taken.update(place for mark in found.marks for place in mark.places)
    for place, word in enumerate(request.words):
        if word in words.SMALL or (place in marked and place in taken):
            continue
        if request.stems[place] in frame.title_stems:
            found.titled.append(place)
        elif place not in taken and found.is_telling(place):
            found.unknown.append(place)
    found.values.sort(key=lambda each: each.places)
    return found


def _strength(found: Mentions, mention: Mention) -> tuple[float, ...]:
    column = mention.column
    is_value = bool(mention.labels)
    rows = (
        sum(column.labels[label] for label in mention.labels)
        if len(mention.labels) < MAX_CLASSES
        else len(column.texts)
    )
    classes = -len(column.labels) if is_value and mention.is_whole else 0
    size = sum(found.request.words[place] not in words.SMALL for place in mention.places)
    # "Open" is the status, and not the column Opened.
    own = {word for text in list(mention.labels)[:5] or [column.name] for word in words.of(text)}
    is_exact = all(found.request.words[place] in own for place in mention.places)
    return (
        size,
        mention.is_whole,
        mention.is_whole and is_exact,
        not is_value,
        len(mention.places),
        not column.is_added,
        classes,
        rows,
    )


def _overrules(found: Mentions, mention: Mention, marks: set[Mark]) -> bool:
    roles = {mark.role for mark in marks}
    if not all(set(mark.places) <= set(mention.places) for mark in marks):
        return False
    if not mention.labels:
        # "Highest total" and "average max temperature" have an operation besides.
        others = found.of_role(Role.MOST, Role.LEAST, Role.MEAN, Role.MEDIAN, Role.COUNT, Role.SUM, Role.WHICH)
        has_other = len([mark for mark in others if mark not in marks]) > 0
        is_named = mention.is_whole or len(mention.places) > 1
        return (
            is_named and Role.PERIOD not in roles and (has_other or roles <= {Role.SUM, Role.MONEY_IN, Role.MONEY_OUT})
        )
    if Role.PERIOD in roles and mention.column.is_added:
        return not found.frame.dates
    if len(mention.places) > max(len(mark.places) for mark in marks):
        return mention.is_whole or not roles & {Role.PERIOD, Role.NOT, Role.EACH, Role.WHICH}
    place = mention.places[0]
    if roles == {Role.PERIOD}:  # June may be a person.
        return not found.frame.dates or found.request.words[place - 1] in ("did", "has", "does", "by")
    if roles == {Role.WEEKDAY}:
        return mention.is_whole
    is_name = place in found.request.names and roles <= {Role.SUM, Role.FIRST, Role.LAST, Role.MOST}
    is_label = roles <= {Role.MONEY_IN, Role.MONEY_OUT} or found.request.words[place] in words.UNITS_OF_TIME
    return mention.is_whole and (is_name or is_label)


def _of_columns(request: Request, frame: Frame) -> Iterator[Mention]:
    opposites = [(place, positive) for place, word in enumerate(request.words) if (positive := _positive(word))]
    for column in frame.columns:
        places = [place for place, stem in enumerate(request.stems) if stem in column.stems]
        for place, positive in opposites:
            if words.stem(positive) in column.stems:
                yield Mention((place,), column, is_whole=False, is_negated=True)
        for run in words.runs(places):
            if any(request.words[place] not in words.SMALL for place in run):
                yield Mention(tuple(run), column, is_whole=column.main_stems <= {request.stems[place] for place in run})
                # Its other words may belong to something else, as "total" does in "total price".
                for place in run if len(run) > 1 else ():
                    if request.words[place] not in words.SMALL:
                        yield Mention((place,), column, is_whole=False)


def _of_values(request: Request, frame: Frame) -> Iterator[Mention]:
    places = [place for place, word in enumerate(request.words) if word not in words.SMALL]
    for column in [*frame.of_kind(Kind.TEXT), *frame.sources]:
        if column.is_yes_or_no:
            continue
        # "How many are out?"
        *_, verb, last_word = "", "", *request.words
        if last_word in words.SMALL and verb in ("is", "are", "still", "not") and len(column.labels) <= MAX_CLASSES:
            labels = frozenset(label for label in column.labels if terms.fold(label) == last_word)
            yield from [Mention((len(request.words) - 1,), column, labels)] if labels else []
        for index, first in enumerate(places):
            if request.words[first] in _FILLERS and len(column.labels) > 100 * MAX_CLASSES:
                continue
            holders = column.holders(request.stems[first])
            for end, last in enumerate(places[index:], index + 1):
                if end > index + 1 and holders:
                    holders &= column.holders(request.stems[last])
                if not holders or (end > index + 1 and last - places[end - 2] > 3):
                    break
                if mention := _value(request, column, tuple(places[index:end]), holders):
                    yield mention
            if not column.holders(request.stems[first]) and (opposite := _opposite(request, column, first)):
                yield opposite


def _value(request: Request, column: Column, places: tuple[int, ...], holders: frozenset[str]) -> Mention | None:
    said, around = {request.stems[place] for place in places}, set(request.stems)
    is_generic = all(request.words[place] in _FILLERS or request.words[place].isdigit() for place in places)
    whole = set()
    for label in holders if len(holders) <= MAX_CLASSES else ():
        own = words.of(label)
        telling = {words.stem(word) for word in own if word not in words.SMALL}
        # "Class A" and "Class B" differ by a small word.
        if (
            telling == said
            and (len(own[-1]) > 1 or own[-1] in around)
            and (not is_generic or _is_meant(request, column, places, own))
        ):
            whole.add(label)
    if exact := {label for label in whole if f" {' '.join(words.of(label))} " in f" {' '.join(request.words)} "}:
        whole = exact
    if is_generic and not whole:
        return None
    if whole and (len(column.labels) <= MAX_CLASSES or whole == holders or is_generic):
        return Mention(places, column, frozenset(whole), others=holders - whole)
    return Mention(places, column, holders, is_whole=False)


def _is_meant(request: Request, column: Column, places: tuple[int, ...], label: list[str]) -> bool:
    """By common words: "bill" is not Bill, and "order" is not the status Ordered."""
    if column.rank_as("who") is not None and len(label) == 1 and not label[0].isdigit():
        return places[0] in request.names
    if not words.STATE_COLUMN.search(column.key):
        return True
    said = {word.removesuffix("s") for word in request.words}
    return all(word.removesuffix("s") in said for word in label)


def _opposite(request: Request, column: Column, place: int) -> Mention | None:
    """What is "unpaid" or "outstanding" is all that is not "Paid"."""
    if not (positive := _positive(request.words[place])) or len(column.labels) > MAX_CLASSES:
        return None
    done = frozenset(label for label in column.labels if terms.fold(label) == positive)
    return Mention((place,), column, done, is_negated=True) if done else None


def _positive(word: str) -> str:
    if word in words.UNPAID:
        return "paid"
    return word[2:] if word.startswith("un") and len(word) > 5 else ""


def _value_beside(request: Request, mention: Mention, taken: set[int]) -> Mention | None:
    """A value that is too short or too common to be known without its column: "room 4", "grade A", "5 stars"."""
    column, after, before = mention.column, mention.places[-1] + 1, mention.places[0] - 1
    if request.words[after : after + 1] in (["is"], ["of"], ["number"]):
        after += 1
    for place in (after, before):
        if place in taken or not 0 <= place < len(request.words) or column.kind is Kind.DATE:
            continue
        word = request.words[place]
        is_letter = len(word) == 1 and place == mention.places[-1] + 1
        if word.isdigit() or is_letter or (word in ("yes", "no") and place == after):
            labels = frozenset(label for label in (word, word.upper(), word.title()) if label in column.labels)
            if labels:
                return Mention(tuple(sorted((*mention.places, place))), column, labels)
    return None
