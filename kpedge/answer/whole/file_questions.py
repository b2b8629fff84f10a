"""What a message asks about the files themselves. Every word of it has to fit, or it is an ordinary question."""

import dataclasses
import enum
import re
from collections.abc import Sequence
from dataclasses import dataclass


class Wish(enum.Enum):
    LIST = enum.auto()
    COUNT = enum.auto()
    NEWEST = enum.auto()
    OLDEST = enum.auto()
    LONGEST = enum.auto()
    SHORTEST = enum.auto()
    FORMATS = enum.auto()
    FOLDERS = enum.auto()


@dataclass(frozen=True)
class FileQuestion:
    """`what` are the words for the files, such as "PDFs" or "insurance policies". `where` is a folder, a pack, a year
    or a sender. They have to have the `words`: as such if that `is_literal`, or else as their subject.
    """

    wish: Wish
    what: str = "files"
    where: str = ""
    words: str = ""
    is_literal: bool = False


_RANKS = {
    Wish.NEWEST: "newest|latest|most recent|most recently (?:changed|modified|edited|updated)",
    Wish.OLDEST: "oldest|earliest",
    Wish.LONGEST: "longest|biggest|largest",
    Wish.SHORTEST: "shortest|smallest",
}
_POLITE = re.compile(
    r"^(?:(?:hi|hello|hey|ok|okay|so|and|now|also|please|just|(?:can|could|would) you|do you know"
    r"|i(?:'d| would)? (?:like|want|need) to (?:see|know)|(?:tell|remind) me(?= (?:what|which|how|where)))\W+)+"
    r"|(?:,? and (?:what|which|when) (?:are|were) (?:they|their|the) ?(?:called|names|dates|dated)?"
    r"|,? and (?:(?:from|for) )?(?:when|(?:which|what) (?:ones|months|dates|years))"
    r"|,? (?:please|in total|altogether|at all|so far|again|for me|here|on file))*[\s?.!]*$",
    re.IGNORECASE,
)
# The words for the files are one noun phrase. "Slides has the deck" and "people signed my lease" are more than that.
_NEXT_PHRASE = r"(?:the|this|that|my|our|your|each|has|have|had|is|are|was|were|does|do|did|in) "
_PIECES = {
    "WHAT": r"(?:(?:all|each|every|any) )?(?:of )?(?:(?:the|my|our|your|these|those) )?(?:other |(?:sets|lots) of )?"
    rf"(?!(?:did|does|do|is|was) )(?P<what>(?:[\w.&'-]+ (?!{_NEXT_PHRASE})){{0,3}}?[\w.-]+?)(?: else)?",
    "SORT": r"(?P<sort>(?:\w+ ){0,3}\w+)",
    "WHERE": r"(?: (?:in|inside|under|from|for|dated|of) (?P<where>(?:\S+ ){0,4}?\S+?))?",
    "OWNED": r"(?: (?:do|did|have) (?:i|we|you) (?:have|had|got|kept|get|receive|received|add|added|see|read|know about"
    r"|have access to)"
    r"(?: (?:saved|stored|got))?| (?:that )?(?:i|we|you)(?:'ve| have)(?: got| added)?| (?:are|is) there"
    r"| can you (?:see|read|access)| (?:are|is) (?:saved|stored|kept)| (?:are|is)(?= in| under| from))",
    "SHOW": r"(?:list|show|name|find|(?:give|get|show|make)(?= (?:me|us|a))|what are)(?: me| us| out)?"
    r"(?: a list of| the names of)?",
    "ANY": r"(?:do|does|are there|is there|do (?:i|we) have|have (?:i|we) got)(?= any)",
    "LINK": r"(?: (?:that|which|do|does|do i have that|are there that))?(?: also)?",
    "NAMES": r"(?:mention(?:s|ed|ing)?|refer(?:s|ring)? to|referenc(?:es?|ing)|names?"
    r"|(?:contain|include|ha[sv]e?|use|with)(?:s|ing)? the (?:word|name|phrase|term)s?)",
    "HOLDS": r"(?:(?:contain|discuss|cover|concern|include)(?:e?s|ing)?|has|have)",
    "FILES": r"(?:(?:of )?(?:the|my|our|these) )?(?P<what>(?:file|doc|document|pdf)s?)",
    "TREATS": r"(?:(?:talk|say anything|say something|says anything|ha[sv]e? (?:anything|something|info|information))"
    r"(?:s|ing)? (?:about|on)|(?:(?:is|are) )?(?:about|related to|to do with)|relat(?:es?|ing) to|deal(?:s|ing)? with)",
    "WORDS": r"(?P<words>.+?)(?: in (?:it|them))?",
    "OCCURS": r"(?:mentioned|named|referred to|referenced|appears?|occurs?|comes? up|shows? up|turns? up)",
    "RANK": f"(?P<rank>{'|'.join(_RANKS.values())})",
    "ASK": r"(?:(?:what|which)(?:'?s| is| was| are)|show(?: me)?|find|name|give me)",
}
# The first that fits counts. The flag says that the words are meant literally.
_FRAMES = (
    (Wish.FORMATS, r"(?:what|which) (?:kinds?|types?|sorts?|formats?) of WHAT(?:OWNED)?WHERE", False),
    (Wish.FORMATS, r"(?:what|which|SHOW(?: the| my)?) (?:file |document )(?:types|formats)(?:OWNED)?WHERE", False),
    (Wish.FOLDERS, r"(?:what|which|how many|SHOW(?: all)?(?: the| my)?) (?:sub)?folders(?:OWNED)?WHERE", False),
    (Wish.LIST, r"what(?:'?s| is| else is| do i have| have i got) in (?P<where>.+ (?:folder|directory|pack))", False),
    (Wish.LIST, r"what(?:'?s| is| do i have| have i got) in (?P<where>(?:my|the) library)", False),
    (Wish.NEWEST, r"(?:ASK )?(?:the |my |our )?RANK WHAT(?:OWNED)?WHERE", False),
    (Wish.NEWEST, r"(?:what|which) WHATWHERE (?:is|was) (?:the )?RANK(?: one)?", False),
    (Wish.COUNT, r"how many WHATWHERELINK NAMES WORDS", True),
    (Wish.LIST, r"(?:what|which|SHOW|ANY) WHATWHERELINK NAMES WORDS", True),
    (Wish.LIST, r"(?:in )?(?:what|which) WHAT (?:is|are|was|does|do) WORDS OCCURS(?: in)?", True),
    (Wish.COUNT, r"(?:in )?how many WHAT (?:is|are|was|does|do) WORDS OCCURS(?: in)?", True),
    (Wish.LIST, r"(?:is|are|does|do) WORDS OCCURS (?:anywhere|(?:anywhere )?in WHAT)", True),
    (Wish.LIST, r"where (?:else )?(?:is|are|does|do) WORDS (?:mentioned|come up|OCCURS in WHAT)", True),
    (Wish.LIST, r"(?:find|list|show)(?: me)? (?:all|every|any)(?: the)? (?:mention|reference)s? (?:of|to) WORDS", True),
    (Wish.LIST, r"search WHAT for WORDS", False),
    (Wish.LIST, r"what (?:do i have|have i got) (?:on file|in my files) (?:about|on) WORDS", False),
    (Wish.COUNT, r"(?:how many|count|(?:ASK the )?number of) WHAT(?:OWNED)?WHERE(?:OWNED)?", False),
    (Wish.LIST, r"(?:what|which) WHAT(?:OWNED)WHERE", False),
    (Wish.LIST, r"(?:SHOW|ANY) WHAT(?:OWNED)?WHERE", False),
    (Wish.COUNT, r"how many WHAT(?:OWNED)?WHERELINK TREATS WORDS", False),
    (Wish.LIST, r"(?:what|which|SHOW|(?:do|does)(?= any of)) WHAT(?:OWNED)?WHERELINK TREATS WORDS", False),
    (Wish.LIST, r"(?:what|which|SHOW) FILESWHERELINK HOLDS WORDS", False),
    (Wish.LIST, r"(?:what|which) WHATOWNED on WORDS", False),
    (Wish.LIST, r"where(?:'?s| is| are) FILES (?:TREATS|on|for) WORDS", False),
    (Wish.COUNT, r"how many SORTOWNED WHAT (?:for|from|of)", False),
    (Wish.LIST, r"(?:what|which) SORTOWNED WHAT (?:for|from|of)", False),
    (Wish.LIST, r"(?:who|(?:what|which)(?: \w+){1,3})OWNED WHAT (?:for|from|of)", False),
    (Wish.LIST, r"welche (?P<what>\w+) (?:erwähn(?:en|t)|nenn(?:en|t)|enth(?:alten|ält)) WORDS", True),
    (Wish.LIST, r"(?:qué|cuáles|quels) (?P<what>\w+) (?:mencionan?|mentionnent)(?: a)? WORDS", True),
)
_OPENING = re.compile(
    r"(?:wh|how many|in wh|in how|have|number|list|show|name|find|give|get|make|count|search|do|is|are|the|my|our"
    rf"|welche|qu|cuál|{'|'.join(_RANKS.values())})",
    re.IGNORECASE,
)
_THEM = r"(?:them|those|these|they|ones?)"
_CHARACTERS, _TURNS = 200, 4


def asked_in(message: str, earlier: Sequence[str]) -> list[FileQuestion]:
    """Its readings, the likeliest first. `earlier` are the questions before it, which "list them" needs."""
    readings: list[FileQuestion] = []
    for text in (*earlier[-_TURNS:], message):
        if len(text) > _CHARACTERS:
            readings = []
            continue
        text = " ".join(text.replace("’", "'").split())
        following = [after for last in readings[:2] if (after := _follow_up(text, last))]
        readings = following or _read(_POLITE.sub("", text))
    return readings


def _read(text: str) -> list[FileQuestion]:
    if not _OPENING.match(text):
        return []
    readings = []
    for wish, frame, is_literal in _FRAMES:
        if match := re.fullmatch(_expanded(frame), text, re.IGNORECASE):
            parts = {name: value for name, value in match.groupdict().items() if value}
            rank = parts.pop("rank", "")
            if sort := parts.pop("sort", ""):
                parts["what"] = f"{sort} {parts['what']}"
            if parts.get("what", "").lower() in ("everything", "anything", *(["papers"] if "words" in parts else [])):
                del parts["what"]
            readings.append(FileQuestion(_rank(rank) if rank else wish, **parts, is_literal=is_literal))
    return readings


def _follow_up(text: str, last: FileQuestion) -> FileQuestion | None:
    def fits(frame: str) -> re.Match[str] | None:
        return re.fullmatch(_expanded(frame), _POLITE.sub("", text), re.IGNORECASE)

    if fits(rf"(?:list|show|name)(?: me)? {_THEM}(?: all)?|(?:which|what) (?:ones|are they)|which"):
        return dataclasses.replace(last, wish=Wish.LIST)
    if fits(rf"how many(?: (?:is that|are there|of {_THEM}(?: are there)?))?"):
        return dataclasses.replace(last, wish=Wish.COUNT)
    if match := fits(rf"(?:(?:which|what)(?: one| of {_THEM})?(?:'?s| is) |what about )?(?:the )?RANK(?: one)?"):
        return dataclasses.replace(last, wish=_rank(match["rank"]))
    if match := fits(rf"(?:which|do any) (?:of )?{_THEM}LINK NAMES WORDS"):
        words = f"{last.words} and {match['words']}" if last.words else match["words"]
        return dataclasses.replace(last, wish=Wish.LIST, words=words, is_literal=True)
    if not (match := re.fullmatch(r"(?i)(?:(?:and )?(?:what|how) about|and) ((?:\S+ ){0,3}\S+?)[?.]*", text)):
        return None
    if re.match(r"(?i)(?:wh|how|is|are|do|can)\w{0,3}\b", rest := match[1]):
        return None
    if where := re.fullmatch(r"(?i)(?:in|from) (.+)|(.+ folder)", rest):
        return dataclasses.replace(last, where=where[1] or where[2])
    if last.words:
        return dataclasses.replace(last, words=rest)
    return dataclasses.replace(last, what=re.sub(r"(?i)^(?:my|the|our) ", "", rest))


def _rank(written: str) -> Wish:
    return next(wish for wish, words in _RANKS.items() if re.fullmatch(words, written, re.IGNORECASE))


def _expanded(frame: str) -> str:
    return re.sub("|".join(_PIECES), lambda name: _PIECES[name[0]], frame)
