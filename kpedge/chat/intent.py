"""What kind of message this is, by rules for English, German, Spanish, French, Russian, Korean, Chinese and Japanese.

A small model cannot be trusted to tell, and asking it would cost as much as the answer.
"""

import re

from kpedge.library import terms

_PLEASANTRY = r"""
    (?:nice|pleased)\ to\ meet\ you|hi|hello|hey|hiya|howdy|yo|greetings
    |good\ (?:morning|afternoon|evening|night|day|job)|(?:good)?bye|see\ you(?:\ later)?
    |(?:many\ )?thanks?(?:\ you)?(?:\ (?:a\ lot|(?:so|very)\ much|for\ (?:that|this|your\ help|the\ help)))?|thx|cheers
    |ok(?:ay)?|great|nice|cool|perfect|awesome|got\ it|i\ see|sorry|there|again|everyone|friend|kpedge|assistant|today
    |that(?:\ s|\ is|\ was)\ (?:all|great|(?:very\ )?helpful)|that\ helps|what\ s\ up
    |how\ are\ you(?:\ doing)?|how(?:\ s|\ is)\ it\ going|(?:who|what)\ are\ you|are\ you\ there|what\ can\ you\ do
    |what(?:\ s|\ is)\ your\ name|can\ you\ help(?:\ me)?|have\ a\ (?:good|nice|great)\ (?:day|one)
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
_TASK = rf"""
    ^{_POLITE}(?:(?:write|compose|draft|create|generate|invent|make\ up|translate|rewrite|rephrase|shorten|proofread
        |correct|fix|calculate|compute|solve|convert
        |count\ (?:to|from)|spell|say|repeat|brainstorm|suggest|imagine|pretend
        |(?:tell|give)\ (?:me|us)\ (?:an?|another|some)\ (?:\w+\ )?(?:joke|story|riddle|poem|idea|synonym|fun\ fact)s?
        |how\ do\ you\ (?:say|spell)|schreibe?|übersetze?|erzähle?|berechne|escribe|traduce|cuéntame|calcula
        |écris|traduis|raconte|calcule|напиши(?:те)?|переведи(?:те)?|придумай|посчитай)\b|写|翻译|讲个|讲一个|计算)
    |(?:써|번역해|만들어|계산해)\ ?(?:줘|주세요)|(?:書いて|翻訳して|作って)
    |^(?![\d\s-]+$)(?:what(?:'s|\ is)|how\ much\ is)?[\s(]*[\d.,]+
        (?:[\s()]*(?:[-+*/×÷^x]|plus|minus|times|divided\ by|(?:%|percent)\ of)[\s()]*[\d.,]+)+[\s)=?]*$
"""
_SUMMARY = r"""
    \b(?:summari[sz]e|sum\ (?:\w+\ )?up|tl;?dr|recap|fasse?\b(?=.*\bzusammen)|zusammenfass\w*|res[uú]m[ei]\w+|résum\w+
        |^resume(?=\ (?:est|el|la)\w*\b)|резюмируй\w*|перескажи\w*|краткое\ содержание)\b
    |(?:^|\b(?:a|an|short|brief|quick)\ )(?:summary|overview|synopsis)\b|\b(?:the\ gist|(?:main|key)\ (?:points|ideas))\b
    |^what(?:'s|\ is)(?=\ (?:this|the|it)\b.*\ about\W*$)|요약\w*|总结(?:一下)?|總結|概括|摘要|要約\w*|まとめ\w*
"""
# What a request for a summary can say without naming a subject.
_WHOLE = r"""
    \b(?:all|whole|entire|full|everything|give|write|make|provide|need|want|just|short|shortly|brief|briefly|quick(?:ly)?
        |documents?|docs?|files?|texts?|pdf|book|article|paper|report|page|pack|notes|contents?|attached|thing|simple
        |simply|plain|terms|few|one|two|three|four|five|\d{1,2}|sentences?|words|lines|bullets?|points|paragraphs?|up
        |english|bitte|dies\w*|dokument|zusammen|kurz|est[aeo]|documento|texto|favor|ce|cet|cette|ceci|texte|этот
        |документ\w*|текст\w*|이|이거|이것을?|문서\w*|글을?|내용\w*|줘|주세요)\b
    |请|帮我|这[个篇份本]?|文[档件章本]|内容|この|これ|文書|を
"""
_LEANING = r"""
    ^\W*(?:and|but|also|so|then|or|what\ about|how\ about|what\ else|und|aber|y|pero|et|mais|а|и|그럼|그러면|그리고)\b
    |^\W*(?:那|还有|では|じゃあ)|呢\W*$|\b(?:tell\ me\ more|go\ on|continue|elaborate|more\ details?|the\ same)\b
    |\b(?:he|him|his|she|her|its|they|them|their|those|these|er|ihn|ihm|sie|él|ella|ellos|elle|он|она|они|его|её|их)\b
    |\b(?:it|that|this)(?:\W*$|\ (?:one|is|was|mean|cost|take|work|happen|last)\b)|\b(?:is|was|does|did)\ (?:it|that)\b
    |\b그(?:는|녀|것|들|가|의)|[他她它]|それ|彼
"""


def is_small_talk(text: str) -> bool:
    words = " ".join(re.findall(r"[^\W_]+", text.lower()))
    return 0 < len(words) < 200 and not re.sub(rf"(?x)\b(?:{_PLEASANTRY})\b", "", words).strip()


def is_task(text: str) -> bool:
    """Whether it asks for something to be made or worked out. That may still need a document."""
    return re.search(_TASK, text[:500].lower(), re.VERBOSE) is not None


def summary_subject(text: str) -> list[str] | None:
    """None unless it asks for a summary. Otherwise the words that say of what; none for "this"."""
    rest, found = re.subn(_SUMMARY, " ", text[:500].lower(), flags=re.VERBOSE)
    return terms.telling(re.sub(_WHOLE, " ", rest, flags=re.VERBOSE)) if found else None


def leans_on_context(text: str) -> bool:
    """Whether it needs an earlier turn to be understood."""
    words = terms.telling(text)
    return not words or (len(words) <= 12 and re.search(_LEANING, text.lower(), re.VERBOSE) is not None)
