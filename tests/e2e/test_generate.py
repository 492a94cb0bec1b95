"""hslm generate, and the sample that a run ends with."""

import codecs
import json
import math
import re
import subprocess
from collections import Counter
from itertools import accumulate
from pathlib import Path

import numpy as np
import pytest
from conftest import BIN, hslm
from training import events, read_state, rewrite_state, tensor_bytes, train, write_tokens_that_fit_the_merges, xorshift

pytestmark = pytest.mark.usefixtures("tiny")

EOS = 2
FOREVER = ("--documents", 10**9)
SPELLING = {4 + byte: bytes([byte]) for byte in range(256)} | {260: b"ab", 261: b"abc", 262: b"de", 263: b"abcde"}
SEPARATOR = "\n<|endoftext|>\n"


def generate(*words, run="run", **options):
    return hslm("generate", run, "--threads", 1, *words, **options)


def drawn(*words, **options):
    return json.loads(generate("--json", *words, **options).stdout)


def model_with(chances):
    """All weights are 0 but the head's bias, so each token has these chances whatever came before."""
    train("run", {"train.steps": 0})
    header, body = read_state("run")
    values = np.zeros(len(body) // 8)
    begin, end = (offset // 8 for offset in header["head_bias"]["data_offsets"])
    values[begin:end] = [math.log(chances[token]) if token in chances else -1000 for token in range(end - begin)]
    rewrite_state("run", values.tobytes())


LETTERS = {101: 0.1, 102: 0.4, 103: 0.2, 104: 0.25, 105: 0.05}


@pytest.mark.parametrize(
    ("flags", "weights"),
    [
        ("--temperature 1", LETTERS),
        ("--temperature 0.5", {token: chance**2 for token, chance in LETTERS.items()}),
        ("--temperature 1 --top-k 2", {102: 0.4, 104: 0.25}),
        ("--temperature 1 --top-k 100000", LETTERS),
        ("--temperature 1 --top-p 0.66", {102: 0.4, 104: 0.25, 103: 0.2}),
        ("--temperature 1 --top-p 0.66 --top-k 3", {102: 0.4, 104: 0.25}),
        ("--temperature 0.5 --top-p 0.66", {102: 0.16, 104: 0.0625}),
        ("--temperature 0", {102: 1}),
        ("--temperature 1e-300", {102: 1}),
        ("--top-k 1", {102: 1}),
        ("--top-p 0", {102: 1}),
    ],
)
def test_tokens_come_as_often_as_they_should(flags, weights):
    model_with(LETTERS)
    count = 2000
    seen = Counter(drawn("--tokens", count, *flags.split())["ids"])
    assert set(seen) == set(weights) and seen.total() == count
    for token, weight in weights.items():
        chance = weight / sum(weights.values())
        assert abs(seen[token] - count * chance) <= 4 * math.sqrt(count * chance * (1 - chance))


def splitmix64(x):
    x = x + 0x9E3779B97F4A7C15 & 2**64 - 1
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & 2**64 - 1
    x = (x ^ x >> 27) * 0x94D049BB133111EB & 2**64 - 1
    return x ^ x >> 31


@pytest.mark.parametrize("seed", [0, 1, 2**64 - 1, 2**64 - 0x9E3779B97F4A7C15])  # the last one mixes to 0
def test_a_seed_draws_as_documented(seed):
    chances = {101: 0.2, 102: 0.4, 103: 0.2, 104: 0.2}
    model_with(chances)
    order, stream, expected = [102, 101, 103, 104], splitmix64(seed) or 1, []
    masses = list(accumulate(chances[token] ** (1 / 0.8) for token in order))
    for _ in range(256):
        stream = xorshift(stream)
        expected.append(order[np.searchsorted(masses, (stream >> 11) / 2**53 * masses[-1])])
    assert drawn("--seed", seed)["ids"] == expected


@pytest.mark.parametrize("arch", ["hslm", "llama"])
def test_a_trained_model_goes_on_far_past_its_context(arch):
    train("run", {"model.arch": arch, "optimizer.name": "adamw", "train.steps": 150, "optimizer.total": 150})
    cycle = [EOS, 101, 102, 103, 260, 261, 262, 263]
    result = drawn("--temperature", 0, "--tokens", 64, *FOREVER)
    assert (result["prompt_ids"], result["ids"], result["stop"]) == ([EOS], (cycle * 9)[1:65], "tokens")
    assert result["text"] == ("abcababcdeabcde" + SEPARATOR) * 8
    assert generate("--temperature", 0).stdout == "abcababcdeabcde\n"
    assert generate("--temperature", 0, "--documents", 2, "--prompt", "de").stdout == (
        "deabcde" + SEPARATOR + "abcababcdeabcde\n"
    )
    assert drawn("--temperature", 0, "--tokens", 8)["stop"] == "documents"


def test_the_text_depends_on_the_seed_alone():
    train("run")
    text = generate(*FOREVER).stdout
    assert text.removesuffix("\n") == drawn(*FOREVER)["text"].removesuffix("\n")
    assert text == hslm("generate", "run/state.safetensors", *FOREVER, "--threads", 3, "--seed", 0).stdout
    assert text == generate(*FOREVER, env={"HSLM_ISA": "plain"}).stdout
    assert text != generate(*FOREVER, "--seed", 1).stdout


@pytest.mark.parametrize(
    ("prompt", "ids"),
    [
        ("abcde ab\n", [263, 36, 260, 14]),
        ("\ufeffabcde ab\r\n", [263, 36, 260, 14]),
        ("ab\r\n<|endoftext|>\r\nde", [260, EOS, 262]),
        ("é" * 20, [4 + 0xC3, 4 + 0xA9] * 20),
        ("ab\r\nde\r", [260, 14, 262]),
        ("\n", [14]),
    ],
)
def test_a_prompt_is_read_as_training_reads_text(prompt, ids):
    train("run", {"train.steps": 0})
    result = drawn("--prompt", prompt, "--tokens", 0)
    assert (result["prompt_ids"], result["ids"]) == (ids, [])
    assert result["text"] == prompt.lstrip("\ufeff").replace("\r", "")


def test_only_the_end_of_a_long_prompt_counts():
    train("run")
    ids = [drawn("--prompt", start + "cbacba", "--tokens", 30, *FOREVER)["ids"] for start in ("", "x" * 999)]
    assert ids[0] == ids[1]


def test_only_whole_printable_characters_are_printed():
    pieces = "é€😀\x9b".encode() + b"a\n\t\0\r\x1b\x7f\xff\xed\xa0"
    model_with({4 + byte: 1 for byte in pieces} | {1: 1})
    codecs.register_error("each_byte", lambda error: ("\ufffd", error.start + 1))
    result = drawn("--tokens", 6000, "--temperature", 1)
    raw = b"".join(SPELLING.get(token, b"") for token in result["ids"])
    raw = raw[: raw.rindex(b"a") + 1]
    expected = re.sub("[\0-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", raw.decode(errors="each_byte"))
    assert result["text"].startswith(expected) and "é" in expected and "€" in expected and b"\xc2\x9b" in raw


def test_a_character_that_the_limit_cuts_is_left_out():
    model_with({4 + 0x82: 1})
    cut = "x€".encode()[:2]
    for tokens, text in enumerate(["x\n", "x\n", "x\u2082\n", "x\u2082\ufffd\n"]):
        assert generate("--prompt", cut.decode(errors="surrogateescape"), "--tokens", tokens).stdout == text


def test_text_is_streamed_until_the_reader_goes():
    model_with({101: 1})
    command = [BIN / "hslm", "generate", "run", "--tokens", "2000000000", "--threads", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.read(5) == b"aaaaa"
            process.stdout.close()
            assert (process.wait(timeout=60), process.stderr.read()) == (1, b"")
        finally:
            process.kill()


def test_a_model_without_merges_needs_them_given():
    assert "sample" not in train("run", {"data.merges": ""}).stderr
    train("same")
    assert "--set data.merges=" in generate(status=2).stderr
    assert generate("--set", "data.merges=tiny.merges", *FOREVER).stdout == generate(*FOREVER, run="same").stdout
    Path("more.merges").write_text("101 101\n" * 5)
    assert "265 ids" in generate("--set", "data.merges=more.merges", status=2).stderr


@pytest.mark.parametrize(
    "flags",
    ["--tokens -1", "--documents 0", "--temperature -1", "--temperature nan", "--top-k -1", "--top-p 1.5", "--seed x"],
)
def test_a_wrong_flag_is_refused_by_name(flags):
    result = generate(*flags.split(), status=2)
    assert flags.split()[0] in result.stderr and not result.stdout


def test_logits_that_overflow_are_an_error():
    train("run", {"train.steps": 0, "model.arch": "llama"})
    header, body = read_state("run")
    values = np.frombuffer(body).copy()
    values[header["head"]["data_offsets"][0] // 8 : header["head_gain"]["data_offsets"][1] // 8] = 1e200
    rewrite_state("run", values.tobytes())
    assert "not finite" in generate(status=1).stderr


def test_a_run_ends_with_a_sample_that_changes_nothing():
    write_tokens_that_fit_the_merges()
    loud, quiet = train("run", {}, "--json"), train("quiet", {}, "--json", "--quiet")
    text = drawn("--tokens", 100)["text"]
    assert text and loud.stderr.endswith(f"`hslm generate run` gives more:\n\n{text}\n\n") and not quiet.stderr
    assert json.loads(loud.stdout).keys() == json.loads(quiet.stdout).keys()
    assert tensor_bytes("run") == tensor_bytes("quiet") and events("run")[-1]["event"] == "end"
    assert "sample" not in train("run").stderr + train("untrained", {"train.steps": 0}).stderr
