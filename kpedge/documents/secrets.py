"""Recognizes files that hold keys, tokens or passwords, as against those that only speak of them."""

import re
from pathlib import PurePath
from urllib.parse import unquote

from kpedge.documents import logins

_SETTINGS = "json|jsonl|ya?ml|toml|ini|cfg|conf|properties|xml|env|tfvars"
_PASSWORD = (
    "pass(?:word|wd|phrase|wort)|pwd|kennwort|mots? de passe|contraseña|senha|wachtwoord|lösenord|hasło|пароль"
    "|密码|密碼|パスワード|비밀번호"
)
_KEY = "secret|token|(?:api|access|secret|private|account|signing|encryption|auth)[ _-]?key(?:[_-]base|[_-]data)?"
_ACCOUNT = re.compile(
    r"user|login|e-?mail|account|url|uri|site|host|benutzer|utilisateur|identifiant|usu[aá]rio|логин|用户|ユーザ|아이디"
)
# What people and programs put around such a word in a name: "Chrome Passwords (1)", "secrets.prod", "my-passwords".
_AROUND = (
    r"(?:[\W\d_]|my|all|old|new|saved|copy|of|list|backup|export(?:ed)?|work|home|local|dev|prod(?:uction)?|staging"
    r"|app|db|aws|gcp|azure|client|google|chrome|brave|firefox|safari|opera|microsoft|edge|icloud)*"
)
_NAME = re.compile(
    r"id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?|\.env(?:\.(?!example|sample|template).*)?|[._]netrc|\.pgpass|\.htpasswd"
    r"|\.git-credentials|\.pypirc|credentials|kubeconfig|.+\.(?:pem|p12|pfx|ppk|jks|keystore|kdbx?|1pux|1pif|env)"
    rf"|{_AROUND}(?:secrets?|credentials?|creds|passwords?|logins|(?:api|access)[ _-]?keys?){_AROUND}\.(?:{_SETTINGS})"
    rf"|{_AROUND}passwords?{_AROUND}\.(?:csv|tsv|xls[xbm]?|ods)|client_secret_.*\.json"
    r"|(?:bitwarden|lastpass|1password|dashlane|keepass(?:xc)?|nordpass)[ _-]?export.*\.(?:csv|json|xml|txt)"
)
_HINT = re.compile(
    rf"{_AROUND}(?:{_PASSWORD}|passwörter|logins|(?:api|access)[ _-]?(?:key|token)|(?:recovery|backup)[ _-]codes)"
    rf"s?{_AROUND}"
)
_WEAK_HINT = re.compile(rf"{_AROUND}(?:secret|credential|token|key)s?{_AROUND}")
_PRIVATE_KEY = re.compile(
    r"PRIVATE KEY(?: BLOCK)?-----(?:(?!-----)[\s\S]){0,200}?[A-Za-z0-9+/]{40}|Private-Lines: \d+\s+[A-Za-z0-9+/]{40}"
)
# As their issuers document them. Each starts with a plain word, which is many times quicker to look for than a choice.
_TOKENS = [
    re.compile(rf"{start}(?<![A-Za-z0-9-]{start}){rest}")
    for start, rest in {
        "AKIA": r"[A-Z0-9]{16}\b",
        "ASIA": r"(?=[A-Z]*\d)[A-Z0-9]{16}\b",
        "AIza": r"[\w-]{35}",
        "AGE-SECRET-KEY-1": r"[A-Z0-9]{50}",
        "gh": r"[pousr]_[A-Za-z0-9]{30,}",
        "github_pat_": r"\w{40,}",
        "glpat-": r"[\w-]{20,}",
        "hf_": r"[A-Za-z0-9]{34,}",
        "npm_": r"[A-Za-z0-9]{36}",
        "pypi-AgE": r"[\w-]{50,}",
        "sk": r"(?:_live_[A-Za-z0-9]{20,}|-(?:[a-z0-9]+-){0,2}(?=[\w-]*[A-Z]|[a-f0-9]{32})(?=[\w-]*\d)[\w-]{32,})",
        "xox": r"[abeprs]-\d+-[A-Za-z0-9-]{10,}",
        r"SG\.": r"[\w-]{22}\.[\w-]{43}",
        r"hooks\.slack\.com/services/": r"T\w+/B\w+/\w{20,}",
        "otpauth://": r"\S{1,200}secret=[A-Za-z2-7]{16,}",
    }.items()
]
_IN_ADDRESS = re.compile(r"://[^\s/:@]{0,64}:([^\s/@]{4,128})@[\w.-]")
_BEARER = re.compile(r"bearer ([\w.~+/=-]{20,})")
# In lower-case text: a label, what parts it from its value, and the value.
_LABELLED = re.compile(
    rf"""(?:(?P<password>{_PASSWORD})|{_KEY})(?:\*\*|["'\]]{{0,2}})[ \t]*"""
    r"(?:=>|:=|[:=：]|>(?=[^<\n]{1,4000}</))(?:\*\*)?[ \t]*"
    r"""(?:(?P<quote>["'`])(?P<quoted>[^\n]{1,4000}?)(?P=quote)|(?P<bare>[^\s;,<"'`]+)(?P<more>[ \t]+\w)?)"""
)
_COLUMN = re.compile(rf"(?:login[ _]?)?(?:{_PASSWORD}|pw|secret access key|api[ _]?key)")
_SAVED_LOGIN = re.compile(rf"://[^\n]{{0,500}}; {_COLUMN.pattern}: [^\s;]")
_CELLS = re.compile(r"[,;\t|]")
_STAND_IN = re.compile(
    r"example|sample|dummy|fake|placeholder|change.?(?:me|it|this)|your|redacted|xxx|\*\*\*|\.\.\.|…|[<{]|^[$%(\[!]\D*$"
    r"|^(?:my|test)?[_-]?(?:pass(?:word|wd)?|pwd|secret|token|test)\d?$|^\W*$|^[\w.]+[(\[]"
    r"|^(?:true|false|yes|no|on|off|null|none|nil|n/a|required|optional|str|string|text|enabled|disabled)$"
)
_RANDOM = re.compile(r"(?=(?:\D*\d){2})(?=.*[a-z])(?=.*[a-z0-9+]{12})[\w.~+/=-]{16,}", re.ASCII)
# A text may well give the password of the wifi, or of a locker. One with this many is a list of passwords.
_LIST = 3
# Under a name that hints at passwords, one word in this many that looks like one is enough.
_WORDS_A_PASSWORD = 25
_NOTE_LINES, _SENTENCE_WORDS, _HEADER_LINES = 8, 4, 20


def is_named_like_one(file_name: str) -> bool:
    """Whether the name leaves no doubt. `passwords.md` may be a policy, so there the text decides."""
    return _NAME.fullmatch(file_name.lower()) is not None


def holds_one(path: str, kind: str, text: str) -> bool:
    """By a document's text as it was read, so neither its format nor its encoding matters."""
    name, lower = PurePath(path.lower()), text.lower()
    if kind == "mbox":  # Its reader has left out each mail that holds one.
        return bool(_HINT.fullmatch(name.stem))
    if _PRIVATE_KEY.search(text) or _has_token(text, lower) or _has_password_column(lower):
        return True
    # A file's name may be the only label of what it holds.
    titled = f"{name.stem}\n{lower}"
    if logins.has_recovery_phrase(titled) or logins.has_backup_codes(titled):
        return True
    is_settings = re.fullmatch(rf"\.(?:{_SETTINGS})", name.suffix) is not None
    if kind == "code" or is_settings:
        return any(_is_set_in_code(match, is_settings) for match in _LABELLED.finditer(lower))
    if _lists_passwords(lower) or _SAVED_LOGIN.search(lower) or logins.lists_logins(lower):
        return True
    if _HINT.fullmatch(name.stem):
        return _is_full_of_passwords(lower) or not _is_prose(lower)
    return bool(_WEAK_HINT.fullmatch(name.stem)) and _is_full_of_passwords(lower)


def _is_real(value: str) -> bool:
    return not _STAND_IN.search(value)


def _is_random(value: str) -> bool:
    return bool(_RANDOM.fullmatch(value)) and _is_real(value)


def _looks_chosen(password: str) -> bool:
    """Unlike a word, a number or the name of a variable."""
    mixed = re.search(r"[^\W\d_]", password) and re.search(r"[\d!@#$%^&*]", password)
    return bool(mixed) and len(password) >= 6 and " " not in password and _is_real(password)


def _has_token(text: str, lower: str) -> bool:
    if any(_is_real(match[0].lower()) for token in _TOKENS for match in token.finditer(text)):
        return True
    in_addresses = map(unquote, _IN_ADDRESS.findall(lower))
    return any(map(_looks_chosen, in_addresses)) or any(map(_is_random, _BEARER.findall(lower)))


def _is_set_in_code(match: re.Match[str], is_settings: bool) -> bool:
    value = match["quoted"] or match["bare"]
    if _is_random(value):
        return bool(match["quoted"]) or is_settings or match[0].count(" ") == 0
    if not match["password"]:
        return False
    if is_settings:  # A label in a file of translations is no password.
        is_label = " " in value or match["more"] or re.search(_PASSWORD, value)
        return _looks_chosen(value) or (len(value) >= 4 and _is_real(value) and not is_label)
    return bool(match["quoted"] or match[0].count(" ") == 0) and _looks_chosen(value)


def _lists_passwords(lower: str) -> bool:
    passwords = []
    for match in _LABELLED.finditer(lower):
        value = match["quoted"] or match["bare"]
        if _is_random(value):
            return True
        if match["password"] and not match["more"] and len(value) >= 4 and _is_real(value):
            passwords.append(value)
    is_login = (
        passwords and lower.strip().count("\n") < _NOTE_LINES and re.search(r"(?:user ?(?:name)?|login): ", lower)
    )
    return len(set(passwords)) >= _LIST or bool(is_login)


def _has_password_column(lower: str) -> bool:
    """Of a table whose rows stand as they were written, beside a column of accounts."""
    lines = lower[:100_000].splitlines()
    for number, line in enumerate(lines[:_HEADER_LINES]):
        cells = [cell.strip(" \"'*") for cell in _CELLS.split(line)]
        column = next((at for at, cell in enumerate(cells) if _COLUMN.fullmatch(cell)), None)
        if column is not None and (_ACCOUNT.search(line) or "access key id" in cells):
            for row in lines[number + 1 : number + _HEADER_LINES]:
                values = [cell.strip(" \"'") for cell in _CELLS.split(row)]
                if len(values) == len(cells) and " " not in values[column] and _is_real(values[column]):
                    return True
    return False


def _is_full_of_passwords(lower: str) -> bool:
    words = [word.strip(".,;:\"'`*()!") for word in lower.split()]
    return _WORDS_A_PASSWORD * sum(map(_looks_chosen, words)) >= len(words)


def _is_prose(text: str) -> bool:
    sentences = [line for line in text.splitlines() if len(line.split()) >= _SENTENCE_WORDS]
    return 2 * sum(map(len, sentences)) >= len(text)
