"""Prompts and where a generation ends: token healing, --prompt-file and --stop."""

import math
import random
from collections import Counter
from pathlib import Path

import pytest
from test_generate import EOS, FOREVER, SPELLING, drawn, generate, model_with
from training import train

pytestmark = pytest.mark.usefixtures("tiny")

A, B, C, D, E, X, AB, ABC, DE, ABCDE = 101, 102, 103, 104, 105, 124, 260, 261, 262, 263


def spelled(ids):
    return b"".join(SPELLING.get(token, b"") for token in ids).decode()


def test_each_way_to_spell_the_prompt_comes_as_often_as_the_model_would_write_it():
    """The prompt ends in "abcd". That is abc and d; or abc and de; or abcde."""
    chances = {X: 0.2, ABC: 0.3, D: 0.25, DE: 0.2, ABCDE: 0.05}
    model_with(chances)
    ways = {(X, ABC, D): 0.3 * 0.25, (X, ABC, DE): 0.3 * 0.2, (X, ABCDE): 0.05}
    count, seen = 120, Counter()
    for seed in range(count):
        result = drawn("--prompt", "xabcd", "--tokens", 1, "--temperature", 1, "--seed", seed)
        assert result["text"] == spelled(result["prompt_ids"] + result["ids"]) and len(result["ids"]) == 1
        seen[tuple(result["prompt_ids"] + ([] if result["prompt_ids"][-1] == D else result["ids"]))] += 1
    assert set(seen) == set(ways)
    for way, weight in ways.items():
        chance = weight / sum(ways.values())
        assert abs(seen[way] - count * chance) <= 3 * math.sqrt(count * chance * (1 - chance))


@pytest.mark.parametrize(("whole", "ids"), [(0.07, [X, ABC, D, ABC]), (0.08, [X, ABCDE])])
def test_the_likeliest_way_counts_all_its_tokens(whole, ids):
    model_with({X: 0.25 - whole, ABC: 0.3, D: 0.25, DE: 0.2, ABCDE: whole})  # abc and d come to 0.075
    result = drawn("--prompt", "xabcd", "--tokens", 1, "--temperature", 0)
    assert result["prompt_ids"] + result["ids"] == ids


@pytest.mark.parametrize(
    ("prompt", "kept"), [("a", [EOS]), ("de\n<|endoftext|>\nab", [DE, EOS]), ("x" * 3000 + "ab", None)]
)
def test_healing_reaches_back_to_the_start_of_a_document_and_past_the_context(prompt, kept):
    model_with({ABCDE: 0.9, X: 0.1})
    result = drawn("--prompt", prompt, "--tokens", 1, "--temperature", 0)
    assert (result["prompt_ids"], result["ids"]) == (kept or [X] * 3000, [ABCDE])
    assert result["text"] == prompt.removesuffix("b") + "bcde"


def test_a_trained_model_goes_on_as_in_running_text():
    train("run", {"optimizer.name": "adamw", "train.steps": 150, "optimizer.total": 150})
    for cut in ("dea", "deab", "deabc", "deabcd"):  # in training, de is always followed by abcde
        assert generate("--temperature", 0, "--prompt", cut).stdout == "deabcde\n"
    kept = drawn("--temperature", 0, "--prompt", "dea", "--no-healing", "--tokens", 1)
    assert (kept["prompt_ids"], kept["ids"]) == ([DE, A], [B])


def test_the_ids_always_spell_the_text_and_the_prompt_begins_it():
    model_with(dict.fromkeys([A, B, C, D, E, AB, ABC, DE, ABCDE], 1))
    chooser = random.Random(1)
    for seed in range(25):
        prompt = "".join(chooser.choices(["a", "b", "ab", "abc", "abcd", "d", "é"], k=chooser.randint(1, 9)))
        result = drawn("--prompt", prompt, "--tokens", 3, "--seed", seed)
        assert result["text"] == spelled(result["prompt_ids"] + result["ids"])
        assert result["text"].startswith(prompt) and len(result["ids"]) == 3


def test_a_stop_text_ends_the_text_before_it_wherever_tokens_end():
    model_with(dict.fromkeys([A, B, AB, ABC, DE, ABCDE], 1))
    chooser = random.Random(2)
    for seed in range(15):
        words = ["--prompt", "bax", "--tokens", 30, "--seed", seed]
        whole = drawn(*words)
        new = whole["text"].removeprefix("bax")
        stop = new[(at := chooser.randrange(len(new))) : at + chooser.randint(1, 8)]
        stops = ["--stop", "bax", "--stop", stop, "--stop", new[-3:] + "z"]
        result = drawn(*words, *stops)
        assert (result["text"], result["stop"]) == ("bax" + new[: new.index(stop)], "text")
        assert result["ids"] == whole["ids"][: len(result["ids"])]
        assert generate(*words, *stops).stdout == result["text"] + "\n"
        assert generate(*words, "--stop", new[-3:] + "z").stdout == whole["text"] + "\n"


@pytest.mark.parametrize("chances", [{ABC: 1}, {AB: 1}])
def test_of_two_stop_texts_the_one_that_ends_first_counts(chances):
    model_with(chances)
    assert drawn("--stop", "abc", "--stop", "b")["text"] == "a"


def test_the_separator_can_be_a_stop_text():
    model_with({EOS: 1})
    assert drawn("--prompt", "x", "--stop", "<|endoftext|>", *FOREVER)["text"] == "x\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("newline", "end"), [("\n", ""), ("\n", "\n"), ("\r\n", "\r\n")])
def test_a_prompt_file_as_editors_save_it_is_the_typed_prompt(encoding, newline, end):
    model_with({A: 1, DE: 1})
    Path("prompt.txt").write_bytes(f"é ab{newline}{newline}d{end}".encode(encoding))
    assert drawn("--prompt-file", "prompt.txt", "--tokens", 9) == drawn("--prompt", "é ab\n\nd", "--tokens", 9)


def test_a_prompt_may_be_piped_and_loses_only_one_newline():
    model_with({A: 1})
    assert drawn("--prompt-file", "-", "--tokens", 0, input="x\n\n")["text"] == "x\n"
    assert drawn("--prompt-file", "-", "--tokens", 1, input="") == drawn("--tokens", 1)


@pytest.mark.parametrize(
    ("content", "words", "said"),
    [
        (b"caf\xe9 au lait", [], "not UTF-8 text, from byte 3"),
        (b"a\0b", [], "not UTF-8 text, from byte 1"),
        (None, [], "No such file"),
        (b"a", ["--prompt", "a"], "not both"),
        (b"a", ["--stop", ""], "--stop must be"),
    ],
)
def test_a_wrong_prompt_or_stop_is_refused(content, words, said):
    if content:
        Path("prompt.txt").write_bytes(content)
    assert said in generate("--prompt-file", "prompt.txt", *words, status=2).stderr
