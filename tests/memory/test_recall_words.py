import random
import unicodedata
from datetime import UTC, datetime

import pytest

from golemcore.adapters.outbound.recall.dates import periods
from golemcore.adapters.outbound.recall.query import MOST_TERMS, read_query
from golemcore.adapters.outbound.recall.words import LONGEST_PART, code, parts, terms

NOW = datetime(2030, 5, 17, 9, 30, tzinfo=UTC)
ALPHABETS = (
    "abcdeginsy",
    "éüñßçÅ",
    "абвгдеёийя",
    "密码健身房的",
    "ねこカフェ",
    "한국어",
    "नमस्ते",
    "0123",
    " \n.?-_'😀\ud800\0",
)


def texts(seed, longest=60):
    chance = random.Random(seed)
    for _ in range(200):
        letters = "".join(chance.sample(ALPHABETS, chance.randint(1, 4)))
        yield "".join(chance.choices(letters, k=chance.randint(0, longest)))


@pytest.mark.parametrize("seed", range(3))
def test_terms_ignore_case_and_normal_form(seed):
    for text in texts(seed):
        assert terms(text) == terms(text.upper()) == terms(unicodedata.normalize("NFD", text))
        assert all(term.split() == [term] and 0 <= code(term) < 2**32 for term in terms(text))


@pytest.mark.parametrize("seed", range(3))
def test_the_terms_of_a_text_do_not_depend_on_what_stands_beside_it(seed):
    for one, other in zip(texts(seed), texts(seed + 100), strict=True):
        assert terms(f"{one} {other}") == terms(one) + terms(other)


@pytest.mark.parametrize("seed", range(3))
def test_parts_are_short_and_lose_nothing(seed):
    for text in texts(seed, 3000):
        pieces = [text[start:stop] for start, stop in parts(text)]
        assert all(piece.strip() and len(piece) <= LONGEST_PART for piece in pieces)
        assert "".join("".join(pieces).split()) == "".join(text.split())


def test_a_query_of_any_length_is_bounded_and_keeps_its_end():
    query = read_query(" ".join(f"word{n}" for n in range(50_000)) + " zanzibar", NOW)
    assert len(query.terms) == MOST_TERMS
    assert code(*terms("zanzibar")) in query.terms


@pytest.mark.parametrize(
    "forms",
    ["hike hikes hiked hiking", "city cities", "run runs running", "café CAFE", "собака собаку собаками собак"],
)
def test_the_forms_of_a_word_share_a_term(forms):
    assert len(set(terms(forms))) == 1


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("on 3 June, 2023", ["2023-06-03", "2023-06-03"]),
        ("in February 2024", ["2024-02-01", "2024-02-29"]),
        ("5 мая 2029", ["2029-05-05", "2029-05-05"]),
        ("2028年3月9日", ["2028-03-09", "2028-03-09"]),
        ("back in 2021", ["2021-01-01", "2021-12-31"]),
        ("yesterday", ["2030-05-16", "2030-05-16"]),
        ("May I ask about 31 February?", []),
    ],
)
def test_dates_in_a_query(text, days):
    assert [f"{datetime.fromtimestamp(end, UTC):%F}" for period in periods(text, NOW) for end in period] == days
