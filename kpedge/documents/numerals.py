"""A list item's number in each of the ways that Word can write it, by Word's name for the way."""

import string

_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")),
    *((40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)
# After the last letter comes the first one twice.
_ALPHABETS = {
    "lowerLetter": string.ascii_lowercase,
    "upperLetter": string.ascii_uppercase,
    "russianLower": "абвгдежзиклмнопрстуфхцчшщыэюя",
    "russianUpper": "АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЫЭЮЯ",
    "chicago": "*†‡§",
}
# After the last sign come plain numbers.
_SERIES = {
    "lowerGreek": "αβγδεζηθικλμνξοπρστυφχψω",
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "decimalEnclosedCircleChinese": "①②③④⑤⑥⑦⑧⑨⑩",
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    "ideographZodiac": "子丑寅卯辰巳午未申酉戌亥",
    "ganada": "가나다라마바사아자차카타파하",
    "chosung": "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ",
    "aiueo": "ｱｲｳｴｵｶｷｸｹｺｻｼｽｾｿﾀﾁﾂﾃﾄ",
    "aiueoFullWidth": "アイウエオカキクケコサシスセソタチツテト",
    "iroha": "ｲﾛﾊﾆﾎﾍﾄﾁﾘﾇﾙｦﾜｶﾖﾀﾚｿﾂﾈ",
    "irohaFullWidth": "イロハニホヘトチリヌルヲワカヨタレソツネ",
    "hebrew1": "אבגדהוזחטי",
    "hebrew2": "אבגדהוזחטיכלמנסעפצקרשת",
    "arabicAlpha": "أبتثجحخدذرزسشصضطظعغفقكلمنهوي",
    "arabicAbjad": "أبجدهوزحطيكلمنسعفصقرشتثخذضظغ",
}
_DIGITS = {
    "decimalFullWidth": "０１２３４５６７８９",
    "ideographDigital": "〇一二三四五六七八九",
    "taiwaneseDigital": "○一二三四五六七八九",
    "koreanDigital": "영일이삼사오육칠팔구",
    "thaiNumbers": "๐๑๒๓๔๕๖๗๘๙",
    "hindiNumbers": "०१२३४५६७८९",
}
# Zero to nine, then ten, hundred and thousand.
_CHINESE = "零一二三四五六七八九十百千"
_COUNTING = {
    **dict.fromkeys(("chineseCounting", "chineseCountingThousand", "japaneseCounting"), _CHINESE),
    **dict.fromkeys(("taiwaneseCounting", "taiwaneseCountingThousand"), _CHINESE),
    "chineseLegalSimplified": "零壹贰叁肆伍陆柒捌玖拾佰仟",
    "ideographLegalTraditional": "零壹貳參肆伍陸柒捌玖拾佰仟",
    "koreanCounting": "영일이삼사오육칠팔구십백천",
}
_PATTERNS = {
    "none": "",
    "decimalZero": "{:02}",
    "numberInDash": "- {} -",
    "decimalEnclosedParen": "({})",
    "decimalEnclosedFullstop": "{}.",
}
_ONES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINAL_ENDINGS = {
    **{"one": "first", "two": "second", "three": "third", "ve": "fth"},
    **{"eight": "eighth", "nine": "ninth", "y": "ieth", "": "th"},
}


def numeral(count: int, style: str | None) -> str:
    if style in _PATTERNS:
        return _PATTERNS[style].format(count)
    if style is None or not 0 < count < 10_000:
        return str(count)
    if style in _ALPHABETS:
        rounds, index = divmod(count - 1, len(_ALPHABETS[style]))
        return _ALPHABETS[style][index] * (rounds + 1)
    if count <= len(_SERIES.get(style, "")):
        return _SERIES[style][count - 1]
    if style in _DIGITS:
        return str(count).translate(str.maketrans(string.digits, _DIGITS[style]))
    if style in _COUNTING:
        return _counted(count, _COUNTING[style], is_chinese=not style.startswith(("japanese", "korean")))
    if style in ("lowerRoman", "upperRoman"):
        return _roman(count) if style == "lowerRoman" else _roman(count).upper()
    if style in ("ordinal", "cardinalText", "ordinalText") and count < 100:
        return _english(count, style)
    return str(count)


def _roman(count: int) -> str:
    text = ""
    for value, letters in _ROMAN:
        times, count = divmod(count, value)
        text += letters * times
    return text


def _counted(count: int, signs: str, is_chinese: bool) -> str:
    """Chinese says "one hundred zero five" where Japanese and Korean say "hundred five"."""
    text = ""
    for place, digit in reversed(list(enumerate(map(int, reversed(str(count)))))):
        unit = signs[9 + place] if place else ""
        if digit == 1 and unit and (count < 20 or not is_chinese):
            text += unit
        elif digit:
            text += signs[digit] + unit
        elif is_chinese and not text.endswith(signs[0]):
            text += signs[0]
    return text.rstrip(signs[0])


def _english(count: int, style: str) -> str:
    ones, tens = _ONES.split(), _TENS.split()
    words = ones[count] if count < 20 else f"{tens[count // 10 - 2]}-{ones[count % 10]}".removesuffix("-zero")
    if style == "cardinalText":
        return words.capitalize()
    ending = next(each for each in _ORDINAL_ENDINGS if words.endswith(each))
    words = words.removesuffix(ending) + _ORDINAL_ENDINGS[ending]
    return f"{count}{words[-2:]}" if style == "ordinal" else words.capitalize()
