"""The labels of Word's numbered paragraphs, such as "4.2" or "Article II"."""

import re
from xml.etree.ElementTree import Element

from kpedge.documents.numerals import numeral
from kpedge.documents.word_styles import LEVELS, Style, is_on, number, setting

BULLET = "-"
_IN_ENGLISH = ("ordinal", "cardinalText", "ordinalText")


class Lists:
    """Word stores no labels, only the rules for counting. People cite a clause by its label, so they are counted."""

    def __init__(self, root: Element, language: str) -> None:
        definitions = {each.get("abstractNumId"): each for each in root.findall("abstractNum")}
        by_style = {name: each for each in definitions.values() if (name := setting(each, "styleLink"))}
        counts: dict[Element, dict[int, int]] = {}
        self._lists: dict[str | None, _List] = {}
        for instance in root.findall("num"):
            definition = definitions.get(setting(instance, "abstractNumId"), Element("missing"))
            definition = by_style.get(setting(definition, "numStyleLink") or "", definition)
            # Lists with one definition count on from each other, unless one is told to start again.
            shared = counts.setdefault(definition, {})
            self._lists[instance.get("numId")] = _List(definition, instance, shared, language)

    def next(self, style: Style) -> tuple[str, int]:
        """The label of the next paragraph, which is empty outside a list, and its level."""
        if style.list_id in (None, "0"):
            return "", 0
        if (found := self._lists.get(style.list_id)) is None:
            return BULLET, style.list_level or 0
        level = found.level_of(style)
        return found.next(level), level


class _List:
    def __init__(self, definition: Element, instance: Element, counts: dict[int, int], language: str) -> None:
        self._levels = {number(each.get("ilvl"), 0): each for each in (*definition.iter("lvl"), *instance.iter("lvl"))}
        self._starts = {level: number(setting(each, "start"), 1) for level, each in self._levels.items()}
        self._restarts = {
            number(override.get("ilvl"), 0): number(start, 1)
            for override in instance.findall("lvlOverride")
            if (start := setting(override, "startOverride"))
        }
        self._starts |= self._restarts
        self._counts = counts
        self._language = language

    def level_of(self, style: Style) -> int:
        if style.list_level is not None:
            return style.list_level
        linked = {setting(each, "pStyle"): level for level, each in self._levels.items() if level < LEVELS}
        return next((linked[each] for each in style.ids if each in linked), 0)

    def next(self, level: int) -> str:
        if level not in self._levels:
            return BULLET
        self._count(level)
        rule = self._levels[level]
        if setting(rule, "numFmt") == "bullet":
            return BULLET
        pattern, is_legal = setting(rule, "lvlText") or "", is_on(rule, "isLgl")
        return re.sub(r"%([1-9])", lambda match: self._written(int(match[1]) - 1, is_legal), pattern).strip()

    def _count(self, level: int) -> None:
        while self._restarts:
            self._counts.pop(self._restarts.popitem()[0], None)
        # A list that opens with 1.1 has used up its 1.
        for outer in range(level):
            self._counts.setdefault(outer, self._starts.get(outer, 1))
        self._counts[level] = self._counts.get(level, self._starts[level] - 1) + 1
        for inner, rule in self._levels.items():
            if inner > level and level < number(setting(rule, "lvlRestart"), inner):
                self._counts.pop(inner, None)

    def _written(self, level: int, is_legal: bool) -> str:
        count = self._counts.get(level, self._starts.get(level, 1))
        form = self._levels.get(level, Element("missing")).find(".//numFmt")
        if form is None:
            return str(count)
        style = form.get("val", "")
        if padded := re.match(r"0+1", form.get("format", "")):
            return str(count).zfill(len(padded[0]))
        # Legal numbering writes Article II's sections as 2.01. Words in another language are given as digits.
        if (is_legal and style != "decimalZero") or (style in _IN_ENGLISH and not self._language.startswith("en")):
            return str(count)
        return numeral(count, style)
