"""The little that recall knows of languages: which words say nothing, and which endings do not matter."""

import re

LONGEST_STEM = 6
LONGEST_SHRUG = 160

# All in folded form. A word of another language is left out where it means something in English.
_EMPTY = """
a about after again all also am an and any anything are as at be because been before being both but by can could did
do does doing during each for from had has have having he her here hers him his how i if in into is it its just me
more most much my myself no nor not now of off on once only or other our ours out over own same she should so some
something such than that the their them then there these they this those through to too under until up us very was we
were what when where which while who whom whose why will with would you your yours get got tell know remember remind
hi hello hey thanks thank please ok okay yes yeah yep sure bye goodbye sorry oh wow haha lol
а без бы был была были было быть в вам вас во вот все вы где да для до его ее если есть еще же за зачем и из или им их
к как какая какие какое какои каком какую когда кто ли меня мне мое моего моеи моем мои моя мою мы на нам нас не нет ни
но ну о об он она они от по почему при про с сколько со так там тебе тебя то тоже тут ты у уже чем что чтобы это этот я
добрыи доброе привет здравствуите спасибо пожалуиста пока ладно хорошо скажи напомни помнишь
der das dem den des ein eine einen und ist sind ich du er sie es wir mein meine meinen mir mich wie wo wer wann nicht
zu im auf von mit fur hallo danke bitte ja nein
el la los las un una unos y de del en que cual como donde cuando quien mi mis tu su por para se lo al hola gracias si
le les une et est je il elle nous vous mon ma mes ce qui quel quelle ou au aux dans pas bonjour salut merci oui
o os um uma e da na em meu minha qual ola obrigado obrigada di che mio mia ciao grazie
"""
EMPTY_WORDS = frozenset(_EMPTY.split())
EMPTY_PHRASES = re.compile(
    "早上好|晚上好|晚安|再见|哪里|多少|请问|こんにちは|おはよう|ございます|ありがとう|ください|します|ました|안녕하세요|감사합니다|입니다"
)
EMPTY_CHARACTERS = frozenset(
    "的了是在我你您他她它们吗呢吧啊和也都就这那哪什么怎谁有个好谢謝私何はがのをにでともかすまだねよ"
)

_ENGLISH = re.compile(r"(?<=..)ies$|(?<=..[^su])s$")
_ENGLISH_VERB = re.compile(r"(.*[aeiouy].*?)(?:ing|(?<!e)ed)")
_DOUBLED = re.compile(r"(?<=..)([^aeiou])\1$")
_RUSSIAN = re.compile(
    r"(?<=...)(?:[аяие]?(?:ть|л[аои]?)|[иеая]?ми|[ое](?:го|му|в)|[аяыи]х|[еи](?:шь|те?)|[уюая]т|[аяоеыи]м|ыми"
    r"|[аеиоуыьюя]{1,2})(?:ся|сь)?$"
)

_QUESTION = re.compile(
    r"[?？؟吗呢]\s*$|^(?:(?:what|when|where|which|who|why|how|(?:do|did|am|can) (?:i|you)|remind me|tell me"
    r"|где|когда|как(?:ой|ая|ое|ие)?|кто|что|сколько)\b|.*(?:什么|多少|哪))[^.!。！]*$",
    re.IGNORECASE,
)
_SHRUG = re.compile(
    r"\bi (?:do not|don['’]t|can['’]t|cannot) (?:know|remember|recall|find|see|have (?:that|this|any|your|access))"
    r"|\bno (?:idea|record|information)\b|не (?:знаю|помню)|不知道|不记得|[わ分]かりません",
    re.IGNORECASE,
)
_ABOUT_ONESELF = re.compile(
    r"\bmy (?:usual|favou?rite|go-to|(?:\w+ ){1,3}(?:is|are)\b|\w+ \w+:)"
    r"|\bi (?:always|usually|normally|never|only|like|love|prefer|hate|take|drink|order)\b"
    r"|\bi(?:['’]m| am) (?:an? |allergic|veg)",
    re.IGNORECASE,
)
_FOR_ONESELF = re.compile(r"(?<!how )\b(?:should|shall|can|do|would) i\b|\bmy\b|\bfor me\b", re.IGNORECASE)


def is_about_oneself(text: str) -> bool:
    """Whether it tells of the speaker's tastes, habits or things."""
    return bool(_ABOUT_ONESELF.search(text))


def asks_for_oneself(text: str) -> bool:
    """Whether the answer may depend on who is asking."""
    return is_question(text) and bool(_FOR_ONESELF.search(text))


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(text))


def is_shrug(text: str) -> bool:
    """Whether a reply says that it has no answer, and little else."""
    return len(text) < LONGEST_SHRUG and bool(_SHRUG.search(text)) and not any(map(str.isdigit, text))


def stem(word: str) -> str:
    """Cutting what is left to a few letters stands in for the rules of all other languages."""
    if any(map(str.isdigit, word)):
        return word
    if not word.isascii():
        return _RUSSIAN.sub("", word[: 3 * LONGEST_STEM], count=1)[:LONGEST_STEM]
    word = _ENGLISH.sub(lambda ending: "y" * (ending[0] == "ies"), word[: 3 * LONGEST_STEM])
    if (verb := _ENGLISH_VERB.fullmatch(word)) and len(verb[1]) > 2:
        word = verb[1]
    word = _DOUBLED.sub(r"\1", word)
    if len(word) > 3:
        word = word.removesuffix("e") if word[-1] == "e" else re.sub("y$", "i", word)
    return word[:LONGEST_STEM]
