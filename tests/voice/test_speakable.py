import pytest

from golemcore.adapters.outbound.voice.speakable import LONGEST_SPEECH, speakable


@pytest.mark.parametrize(
    ("markdown", "said"),
    [
        ("# Plan\n\nIt is **very** ~~not~~ _easy_!", "Plan.\nIt is very not easy!"),
        ("Run this:\n\n```sh\nrm -rf build\n```\n\n    indented()\n\nDone", "Run this:\nDone."),
        ("Call `load_settings` first.", "Call load settings first."),
        ("See [the guide](https://example.com/a_b) or https://example.com/x?y=1.", "See the guide or."),
        ("The guide (www.example.com) and <https://example.com> help", "The guide and help."),
        ("- [x] eggs\n- milk\n  1. whole\n\n> wise\n> words\n\n---", "eggs.\nmilk.\nwhole.\nwise words."),
        ("| City | Heat |\n|---|---|\n| Oslo | 4 °C |", "City, Heat.\nOslo, 4 °C."),
        ("Well done 👍🏽 👨‍👩‍👧 ❤️ → next<br>||step||", "Well done next step."),
        ("3 * 4 > 11, and €5 is 10% of it &amp; more", "3 * 4 > 11, and €5 is 10% of it & more."),
        ("![A red fox](fox.png)", "A red fox."),
        ("Привет, мир\n\n你好。", "Привет, мир.\n你好。"),
        ("```\ncode\n```\nhttps://example.com 🎉 ...", ""),
    ],
)
def test_markdown_becomes_speech(markdown, said):
    assert speakable(markdown) == said


def test_a_long_answer_stops_at_the_end_of_a_sentence():
    said = speakable("Pi is near 3.14 or so. " * 50_000)
    assert LONGEST_SPEECH - 30 < len(said) <= LONGEST_SPEECH
    assert said.endswith("or so.")


def test_a_long_answer_without_sentences_is_still_cut():
    assert len(speakable("Hi. " + "word " * 5000)) == LONGEST_SPEECH
