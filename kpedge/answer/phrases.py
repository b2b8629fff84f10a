"""What kind of message this is, by rules for English, German, Spanish, French, Russian, Korean, Chinese and Japanese.

A small model cannot be trusted to tell, and asking it would cost as much as the answer.
"""

import enum
import re

from kpedge.text import languages, terms

_PLEASANTRY = r"""
    (?:nice|pleased)\ to\ meet\ you|hi|hello|hey|hiya|howdy|yo|greetings
    |good\ (?:morning|afternoon|evening|night|day|job)|(?:good)?bye|see\ you(?:\ later)?
    |(?:many\ )?thanks?(?:\ you)?(?:\ (?:a\ lot|(?:so|very)\ much|for\ (?:that|this|your\ help|the\ help)))?|thx|cheers
    |ok(?:ay)?|great|nice|cool|perfect|awesome|got\ it|i\ see|sorry|there|again|everyone|friend|kpedge|assistant|today
    |that(?:\ s|\ is|\ was)\ (?:all|great|(?:very\ )?helpful)|that\ helps|what\ s\ up
    |how\ are\ you(?:\ doing)?|how(?:\ s|\ is)\ it\ going|(?:who|what)\ are\ you|are\ you\ there|what\ can\ you\ do
    |what(?:\ s|\ is)\ your\ name|how(?:\ s|\ is|\ was)\ your\ day|(?:what\ |how\ )?can\ you\ help(?:\ me)?(?:\ with)?
    |have\ a\ (?:good|nice|great)\ (?:day|one)
    |hallo|guten\ (?:morgen|tag|abend)|danke(?:\ schön)?|vielen\ dank|tschüss|wie\ geht(?:\ s|\ es\ (?:dir|ihnen))
    |hola|buen[oa]s\ (?:días|tardes|noches)|(?:muchas\ )?gracias|adiós|qué\ tal|cómo\ estás?
    |bonjour|bonsoir|salut|merci(?:\ beaucoup)?|au\ revoir|(?:comment\ )?ça\ va|ciao|grazie|olá|obrigad[oa]
    |привет|здравствуй(?:те)?|добрый\ (?:день|вечер)|доброе\ утро|(?:большое\ )?спасибо|пока|как\ дела
    |안녕(?:하세요|하십니까)?|감사(?:합니다|해요)|고마워요?|고맙습니다|반가워요?|반갑습니다
    |你好吗?|您好|早上好|晚上好|谢谢你?|謝謝|再见|你是谁|こんにちは|こんばんは|おはよう(?:ございます)?|ありがとう(?:ございます)?
"""
_POLITE = (
    r"(?:(?:please|kindly|now|can\ you|could\ you|would\ you|help\ me|bitte|por\ favor|пожалуйста|请|帮我)[\s,]*)*"
)
_GREETING = r"""
    ^\W*(?:hi|hello|hey|good\ (?:morning|afternoon|evening)|thanks|thank\ you|hallo|danke|hola|gracias|merci|спасибо)\b
"""
_MAKING = rf"""
    ^{_POLITE}(?:(?:write|compose|draft|create|generate|invent|make\ up|translate|rewrite|rephrase|shorten|proofread
        |(?:correct|fix)\ th(?:is|e\ following)|count\ (?:to|from)|spell|say|repeat|brainstorm|imagine|pretend
        |(?:tell|give)\ (?:me|us)\ (?:an?|another|some)\ (?:\w+\ )?(?:joke|story|riddle|poem|idea|synonym|fun\ fact)s?
        |how\ do\ you\ (?:say|spell)|schreibe?|übersetze?|erzähle?|escribe|traduce|cuéntame|écris|traduis|raconte
        |напиши(?:те)?|переведи(?:те)?|придумай)\b|写|翻译|讲个|讲一个)
    |(?:써|번역해|만들어)\ ?(?:줘|주세요)|書いて|翻訳して|作って
"""
_WORKING = rf"^{_POLITE}(?:(?:calculate|compute|solve|convert|suggest|berechne|calcul[ae]|посчитай)\b|计算)|계산해"
_ALONE = r"""
    \b(?:your\ (?:last\ |previous\ )?(?:answer|reply)|(?:our|this)\ (?:conversation|chat))\W*$
    |^(?![\d\s-]+$)(?:what(?:'s|\ is)|how\ much\ is|calculate|compute)?[\s(]*[\d.,]+
        (?:[\s()]*(?:[-+*/×÷^x]|plus|minus|times|divided\ by|(?:%|percent)\ of)[\s()]*[\d.,]+)+[\s)=?]*$
"""
_SUMMARY = rf"""
    ^\W*{_POLITE}(?:briefly\ |quickly\ )?(?:summari[sz]e|sum\ (?:\w+\ )?up|tl;?dr|recap|fasse?\b(?=.*\bzusammen)
        |zusammenfassung|resume(?:me)?(?=\ (?:est|el|la)\w*\b)|resúme\w+|resumen|résum(?:ez?|é)
        |резюмируй\w*|перескажи\w*|краткое\ содержание
        |(?:(?:give|write|make|provide|show|get|have|(?:can\ )?i(?:\ need|\ want|\ get|\ have|'d\ like))
                \ (?:me\ |us\ )?)?
            (?:an?\ |the\ )?(?:(?:short|brief|quick)\ )?(?:summary|overview|synopsis|gist)
        |(?:what(?:'s|\ is|\ are)|list|give\ me)\ the\ (?:gist|(?:main|key)\ (?:points|ideas|takeaways))
        |what(?:'s|\ is)(?=\ (?:this|the|it)\b.*\ about\W*$))\b
    |요약(?:해\w*|\W*$)|(?:^|请|帮我)(?:总结|總結|概括)(?:一下)?|要約(?:して\w*|\W*$)|まとめて\w*
"""
# What a request for a summary can say without naming a subject: how to write it, and words for any document.
_WHOLE = r"""
    \b(?:in|as|using|with)\ (?:\S+\ ){0,4}(?:sentences?|words|lines?|bullets?|points|paragraphs?|terms|list
        |detail)\b
    |\bin\ (?:plain\ |simple\ )?(?:english|german|spanish|french|russian|korean|chinese|japanese)\b|\bfor\ an?\ .*
    |\b(?:all|whole|entire|full|everything|just|short(?:ly)?|brief(?:ly)?|quick(?:ly)?|simply|up|attached
        |thing|documents?|docs?|files?|texts?|pdf|book|article|paper|report|pack|notes|contents?
        |bitte|dies\w*|dokument|zusammen|kurz|est[aeo]|documento|texto|favor|ce|cet|cette|ceci|texte|этот|документ\w*
        |текст\w*|이|이거|이것을?|문서\w*|글을?|내용\w*|줘|주세요)\b
    |请|帮我|这[个篇份本]?|文[档件章本]|内容|この|これ|文書|を
"""
_OPENER = r"""
    ^\W*(?:and|but|also|so|then|or|what\ about|how\ about|what\ else|und|aber|y|pero|et|mais|а|и|그럼|그러면|그리고)\b
    |^\W*(?:那|还有|では|じゃあ)|呢\W*$
"""
_REFERENCE = r"""
    \b(?:tell\ me\ more|go\ on|continue|elaborate|more\ details?|the\ same|what\ else)\b
    |\b(?:he|him|his|she|her|its|they|them|their|those|these|er|ihn|ihm|sie|él|ella|ellos|elle|он|она|они|его|её|их)\b
    |\bit\b(?!\ (?:ok|okay|true|possible|safe|free))|\b(?:there|one)\W*$
    |\b(?:that|this)(?:\W*$|\ (?:one|is|was|mean|cost|take|work|happen|last)\b)|\b(?:is|was|does|did)\ that\b
    |\b그(?:는|녀|것|들|가|의)|[他她它]|それ|彼
"""
_AUXILIARY = r"""
    (?:am|is|are|was|were|do|does|did|can|could|may|must|has|have|will|would|shall|should)(?:n'?t)?\b
"""
_YES_OR_NO = rf"""
    ^\W*(?:(?:and|but|so|also)\W+)?{_AUXILIARY}
    |^\W*(?:if|when|after|before)\ (?!{_AUXILIARY}).*(?:,\ *{_AUXILIARY}|\b{_AUXILIARY}\ (?:i|we|that|it)\b)
"""
_IS_THERE = r"""
    \b(?:is|are)\ there\b
    |^\W*does\ .{0,30}\b(?:contain|mention|include|limit|restrict|prohibit|forbid|impose|specify|provide\ for)\b
"""
# A request in the form of a question, or a choice between two things.
_OPEN = r"""
    \b(?:can|could|would|will|do)\ you\b|^\W*do\ (?:an?|some)\b|\b(?:what|which|how|why|whom?|whose)\b
    |(?<=\w)\W+(?:when|where)\ (?:is|are|do|does)\b
    |\b(?:more|less|\w+er)\b.*\bor\b(?:\W+\w+){1,3}\W*$|^\W*\w+(?:\W+\w+){0,6}\ or\b(?!\ not)(?:\W+\w+){1,2}\W*$
"""
_ASKS = rf"""
    [?？؟]\W*$|^\W*(?:(?:and|but|so|also|now)\W+)?(?:(?:what|which|who|whom|whose|why|how|when|where)(?:'?s)?\b|{_AUXILIARY}
        |(?:wer|wie|wo|wann|warum|welche[mnrs]?|qué|quién|cuál|cuándo|cuánt[oa]s?|dónde|quel(?:le)?s?|combien)\b)[^.!]*$
"""
_FINDING = rf"^\W*{_POLITE}(?:tell\ me|find|look\ up|name|remind\ me|i\ (?:need|want|would\ like)\ to\ know)\b"
_CHANGING = r"""
    translate|rewrite|rephrase|reword|paraphrase|proofread|correct|fix|improve|edit|simplify|shorten|expand|complete
    |continue|classify|categori[sz]e|label|tag|rate|extract|format|sort|make|turn|convert|übersetze?|traduce|traduis
"""
_ORDER = rf"""
    ^\W*(?:(?:task|then|and|also)\W+)?{_POLITE}(?:{_CHANGING}|list|give|show|explain|describe|identify|analy[sz]e|provide
        |check|review|compare|answer|reply|respond|determine|decide|detect|read|put)
    \ (?!(?:of|is|are|was)\b)
"""
_TEXT = r"""
    (?:text|passage|paragraph|sentence|e-?mail|mail|message|letter|note|article|review|excerpt|snippet|code|context
        |conversation|chat|transcript|post|story|essay|data|minutes|json|log)s?
"""
_POINTER = rf"""
    \b(?:th(?:is|ese)\ {_TEXT}|the\ {_TEXT}\ (?:above|below)|the\ (?:above|following)|pasted|folgenden?|diesen\ text
        |siguiente|este\ texto|suivant|ce\ texte)\b
    |(?:\b(?:this|these|here(?:'s|\ is|\ are)|below|{_TEXT})\b[^:]{{0,60}})[:：]\s*$
"""
_DIRECTIVE = r"""
    ^\W*(?:you(?:r|'re)?|please|always|never|do|don't|be|if|when|only|use|keep|avoid|act|ensure|try|refuse|stay|help|ask
        |assume|remember|cite|include|follow|think|prefer|say|speak|talk|mention|greet|address|du|sei|eres|tu)\b
    |\b(?:answers?|responses?|repl(?:y|ies)|assistant)\ (?:must|should)\b|:\W*$|\bcontext\b
"""
_STANDING_TASK = rf"""
    ^\W*(?:(?:you|your\ (?:task|job)\ is\ to|you\ will|you\ are\ an?\ \w+\ (?:that|who))\ )?{_POLITE}
    (?:(?:translate|rewrite|rephrase|paraphrase|proofread|correct|classify|categori[sz]e|extract|summari[sz]e)s?\b
        |(?:generate|write|create|suggest|provide)s?\b.{{0,40}}\b(?:title|tags)\b)
    (?!.*\b(?:answers?|questions?|context|documents?|sources?|responses?|repl(?:y|ies)|when|if)\b)
"""
_INTRODUCTION = r"""
    ^\W*(?:(?:hi|hello|hey|by\ the\ way|also|and|please)\W+)*
    (?:i|my|we|our|call\ me|remember|note\ that|fyi|ich|meine?)\b
    (?!\ (?:need|want|wanna|would|wonder|am\ looking|forgot))
"""
_OWN = r"""
    \b(?:i|my|we|our|call\ me|remember|note\ that|fyi|ich|meine?|wir|unsere?|mi|me\ llamo|soy|je|mon|я|меня|мой|моя)\b
    |我|私
"""
# A question with more telling words than this says what it is about, whatever pronouns it has.
_FEW_WORDS = 2
# The characters of a message that the rules look at.
_START = 500


class Need(enum.Enum):
    """How much a message needs the documents."""

    NONE = enum.auto()
    IF_PLAIN = enum.auto()  # Most such messages are about no document: "Write a poem".
    IF_MATCHED = enum.auto()
    ALWAYS = enum.auto()


class FollowUp(enum.Enum):
    """How a message depends on the turn before."""

    NOT = enum.auto()
    PARTLY = enum.auto()  # "Did he study physics in Graz?"
    CHANGES = enum.auto()  # "And in 2019?"
    WHOLLY = enum.auto()  # "Why?", "When did he die?"


def need(text: str) -> tuple[Need, str]:
    """And the part of the message to search for."""
    folded = _fold(text)
    words = " ".join(re.findall(r"[^\W_]+", folded))
    if re.search(_ALONE, folded, re.VERBOSE) or (
        words and not re.sub(rf"(?x)\b(?:{_PLEASANTRY})\b", "", words).strip()
    ):
        return Need.NONE, text
    for pattern, found in ((_MAKING, Need.IF_PLAIN), (_WORKING, Need.IF_MATCHED), (_GREETING, Need.IF_PLAIN)):
        if match := re.search(pattern, text[:_START], re.VERBOSE | re.IGNORECASE):
            rest = text[: match.start()] + text[match.end() :]
            asks = pattern is _GREETING and (re.search("[?？]", rest) or len(rest.split()) > 8)
            return Need.ALWAYS if asks else found, rest
    return Need.ALWAYS, text


def summary_subject(text: str) -> list[str] | None:
    """None unless it asks for a summary. Otherwise the words that say of what."""
    return terms.content_words(without_summary_words(text)) if re.search(_SUMMARY, _fold(text), re.VERBOSE) else None


def without_summary_words(text: str) -> str:
    return re.sub(_WHOLE, " ", re.sub(_SUMMARY, " ", _fold(text), flags=re.VERBOSE), flags=re.VERBOSE)


def points_at_whole(text: str) -> bool:
    """As "this contract" does."""
    return re.search(r"\b(?:this|these)\ (?!page|chapter|section)", _fold(text), re.VERBOSE) is not None


def wants_yes_or_no(text: str) -> bool:
    """In English."""
    folded = _fold(text)
    is_closed = re.search(_YES_OR_NO, folded, re.VERBOSE) and not re.search(_OPEN, folded, re.VERBOSE)
    return bool(is_closed) and languages.may_be_english(text)


def asks_whether_it_is_there(text: str) -> bool:
    """As "Is there a clause about pets?" does."""
    return re.search(_IS_THERE, _fold(text), re.VERBOSE) is not None


def is_question(sentence: str) -> bool:
    return re.search(_ASKS, _fold(sentence[-_START:]), re.VERBOSE) is not None


def is_lookup(sentence: str) -> bool:
    """Whether it asks for something that a passage could state."""
    return is_question(sentence) or re.search(_FINDING, _fold(sentence), re.VERBOSE) is not None


def is_request(sentence: str) -> bool:
    """A question, or an order."""
    patterns = (_ORDER, _MAKING, _WORKING, _SUMMARY)
    folded = _fold(sentence).lstrip("#*- ")
    return is_lookup(sentence) or any(re.search(pattern, folded, re.VERBOSE) for pattern in patterns)


def is_directive(sentence: str) -> bool:
    """Whether a sentence of a system prompt tells the model what to be or do."""
    return re.search(_DIRECTIVE, _fold(sentence), re.VERBOSE) is not None or is_request(sentence)


def tells(sentence: str, *, is_alone: bool) -> bool:
    """Whether it states something. One that `is_alone` may as well be a search, unless it is personal."""
    if is_request(sentence) or need(sentence)[0] is Need.NONE or len(terms.words(sentence)) < 3:
        return False
    if re.search(r"\b(?:i|we)(?:'d| would| also| just)* (?:want|wanna|like to|need|wonder|wish)\b", _fold(sentence)):
        return False
    if is_alone and re.search(r"\b(?:what|which|how|whats|wann|wie)\b|__", _fold(sentence)):
        return False
    is_whole = sentence.endswith((".", "!", "。")) and len(terms.words(sentence)) > 3
    return not is_alone or is_whole or is_personal(sentence)


def is_personal(text: str) -> bool:
    """Whether the user speaks of themselves."""
    return re.search(rf"{_OWN}|\bme\b", _fold(text), re.VERBOSE) is not None


def introduces(sentence: str) -> bool:
    """As "My name is Ana" does."""
    return re.search(_INTRODUCTION, _fold(sentence), re.VERBOSE) is not None


def changes_text(request: str) -> bool:
    """As "Translate this" does, and "Explain this" does not."""
    is_changing = re.search(rf"^\W*{_POLITE}(?:{_CHANGING})\b", _fold(request), re.VERBOSE)
    return bool(is_changing) or need(request)[0] is Need.IF_PLAIN or summary_subject(request) is not None


def extracts(request: str) -> bool:
    """Whether it wants what a text states, and not something new."""
    return re.search(r"\b(?:extract|parse|list|identify|find)", _fold(request)) is not None


def sets_task(sentence: str) -> bool:
    """Whether a sentence of a system prompt says what to make of each message."""
    return re.search(_STANDING_TASK, _fold(sentence), re.VERBOSE) is not None


def is_about_chat(text: str) -> bool:
    """As "Give this conversation a title" is."""
    named = re.search(r"\b(?:this|our|the(?: above)?) (?:conversation|chat)\b(?! (?:with|between))", _fold(text))
    return bool(named) and is_request(text) and not is_question(text)


def points_at_text(text: str) -> bool:
    """As "this email" and "Translate into French:" do."""
    is_order = text.rstrip().endswith((":", "：")) and is_request(text) and not text.lower().startswith("answer")
    return is_order or re.search(_POINTER, _fold(text), re.VERBOSE) is not None


def names_text(text: str) -> bool:
    """As "the email" does."""
    return re.search(rf"\b(?:the|that|this|my)\ {_TEXT}\b", _fold(text), re.VERBOSE) is not None


def follow_up(text: str) -> FollowUp:
    words, folded = len(terms.content_words(text)), _fold(text)
    if not words or re.search(_REFERENCE, folded, re.VERBOSE):
        return FollowUp.WHOLLY if words <= _FEW_WORDS else FollowUp.PARTLY
    if re.search(_OPENER, folded, re.VERBOSE):
        return (
            FollowUp.CHANGES if words <= _FEW_WORDS or languages.script(text) in ("CJK", "HANGUL") else FollowUp.PARTLY
        )
    return FollowUp.NOT


def _fold(text: str) -> str:
    return text[:_START].lower().replace("’", "'")
