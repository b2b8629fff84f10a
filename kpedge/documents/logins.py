"""Recognizes the ways into an account that people note down: recovery phrases, backup codes and lists of logins."""

import re

_PHRASE_LABEL = re.compile(
    r"(?:recovery|seed|backup|mnemonic|secret|wallet)[ _-]?(?:phrase|seed)|(?:recovery|backup) words"
    r"|mnemonic(?=[\"']?(?: ?=|: [\"']))|wiederherstellungsphrase|phrase de récupération|frase de recuperación"
)
# Wallets use 12 to 33 words of three to eight letters, which may be numbered.
_WORD = r"(?:\d\d?[.):]?\s{0,3})?[a-z]{3,8}\b"
_PHRASE = re.compile(rf"(?:[:=\n]|\bis )[\s\"'`*>-]{{0,9}}((?:{_WORD}[\s,;|-]{{1,9}}){{11,32}}{_WORD})")
_PHRASE_WORDS = 12
# Sentences have these, and BIP 39's list of words does not.
_PROSE = frozenset(
    ("the", "and", "for", "are", "was", "with", "from", "not", "your", "its", "their", "should", "words")
)

_CODES_LABEL = re.compile(
    r"(?:recovery|backup|scratch|2fa)[ _-]?(?:verification )?codes|wiederherstellungscodes"
    r"|codes de (?:secours|récupération)|códigos de (?:respaldo|recuperación)"
)
_CODE = re.compile(
    r"(?<![\w-])(?:[a-z0-9]{4,8}(?:-[a-z0-9]{4,8}){1,7}|\d{4} \d{4}(?: \d{4}\b)?|[a-z0-9]{6,32})(?![\w-])"
)
_BETWEEN_CODES = re.compile(r"[\W_]*(?:\d\d?\W+)?")
_YEARS = re.compile(r"(?:19|20)\d\d[ -](?:19|20)\d\d")
_CODES = 4
# In characters: how far below its label a secret is looked for. Services put advice between the two.
_REACH = 700

_LOGIN = re.compile(
    r"(?:(?<![\w.+-])(?P<mailbox>[\w.+-]{1,64})@[\w-]+(?:\.[\w-]+)+(?P<mark> ?[/:] ?|[ \t,;|–-]{1,9})|: [^\s@]+ / )"
    r"(?P<password>[^\s/]{6,64})[ \t|]*$"
)
_NO_PASSWORD = re.compile(r"^[@#(<+]|\.[a-z]{2,4}\W?$|\d%$|^\$[\d.,]+\w?$")
_LOGINS = 3


def has_recovery_phrase(lower: str) -> bool:
    for label in _PHRASE_LABEL.finditer(lower):
        for phrase in _PHRASE.findall(lower, label.end(), label.end() + _REACH):
            words = re.findall("[a-z]+", phrase)[:_PHRASE_WORDS]
            # An example repeats one word.
            if _PROSE.isdisjoint(words) and len(set(words)) > _PHRASE_WORDS - 3:
                return True
    return False


def has_backup_codes(lower: str) -> bool:
    """A run of codes of one length below a label. Those that start alike are serial numbers, or examples."""
    for label in _CODES_LABEL.finditer(lower):
        run: list[str] = []
        end = label.end()
        for match in _CODE.finditer(lower, end, end + _REACH):
            code = match[0]
            if run and not (len(code) == len(run[0]) and _BETWEEN_CODES.fullmatch(lower, end, match.start())):
                run = []
            run.append(code)
            end = match.end()
            starts = {each[:4] for each in run if re.search(r"\d", each) and not _YEARS.fullmatch(each)}
            if len(run) >= _CODES and len(starts) >= _CODES - 1:
                return True
    return False


def lists_logins(lower: str) -> bool:
    """Lines that end in an account and its password, as against a list of contacts with their rooms or handles."""
    signed, plain = 0, set()
    lines = [line for line in lower.splitlines() if "@" in line or " / " in line]
    for match in filter(None, map(_LOGIN.search, lines)):
        password, letters = match["password"], re.sub(r"[\W\d_]", "", match["password"])
        if len(letters) < 3 or _NO_PASSWORD.search(password):
            continue
        has_digit = re.search(r"\d", password)
        if re.search(r"[!@#$%^&*]" if has_digit else r"[!@#$%^*]\w", password):
            signed += 1
        elif has_digit and password.isalnum() and match["mailbox"] and match["mailbox"][:3] not in password:
            # After a mere gap, such a word counts only below one that is surely a password.
            is_paired = signed or match["mark"].strip() in ("/", ":")
            plain |= {letters} if is_paired else set()
    return signed + len(plain) >= _LOGINS
