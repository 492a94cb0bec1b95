"""Token ids, against the `tokenizers` library: of its files read here, and of our merges read there."""

import json
from pathlib import Path

import pytest
from conftest import ROOT, hslm
from pretrained import make_tokenizer, mixed_text, read_ids, write_model
from tokenizers import Tokenizer
from training import events

SOURCES = ROOT / "tests" / "fixtures" / "sources"
SMALL = ["--config", "fast.json", "--steps", 1, "--set", "model.embed=8", "--set", "eval.windows=2"]


def encode(text, tokenizer):
    Path("text.txt").write_bytes(text.encode())
    hslm("data", "encode", "text.txt", "--tokenizer", tokenizer, "--out", "text.tok")
    return read_ids("text.tok")


@pytest.mark.parametrize("kind", ["gpt2", "smollm", "numbers", "llama3", "qwen"])
def test_a_tokenizer_json_gives_its_own_ids(kind):
    theirs = make_tokenizer(kind)
    theirs.save("tokenizer.json")
    text = mixed_text(50_000, seed=1) + "<|im_start|>x"  # long enough to fill each stage's room more than once
    assert encode(text, "tokenizer.json") == [*theirs.encode(text).ids, 0]


def test_decoding_gives_the_text_back():
    make_tokenizer("gpt2").save("tokenizer.json")
    text = mixed_text(500, seed=2)
    encode(text, "tokenizer.json")
    assert hslm("data", "decode", "text.tok", "--tokenizer", "tokenizer.json").stdout == f"{text}\n<|endoftext|>\n"


def test_documents_end_with_the_models_eos_and_start_with_its_bos():
    write_model("model", {"eos_token_id": [2, 0]}, kind="llama3")
    cat = make_tokenizer("llama3").encode("cat").ids
    assert cat[0] == 3 and encode("cat\n<|endoftext|>\ncat\n", "model") == [*cat, 2, *cat, 2]


def test_ids_past_16_bits_train_resume_and_stay_in_the_state():
    stored = json.loads(make_tokenizer("gpt2").to_str())
    stored["model"]["vocab"]["Ġ"] = 70_000
    Path("wide.json").write_text(json.dumps(stored))
    text = mixed_text(2000, seed=3)
    ids = encode(text, "wide.json")
    assert 70_000 in ids and Path("text.tok").read_bytes()[4] == 2
    assert hslm("data", "decode", "text.tok", "--tokenizer", "wide.json").stdout.startswith(text)

    command = ["train", *SMALL, "--data", "text.txt", "--set", "data.tokenizer=wide.json", "--set", "train.batch=2"]
    hslm(*command, "--out", "run")
    assert json.loads(Path("run/config.json").read_text())["model"]["vocab"] == 70_001
    assert "nothing to do" in hslm(*command, "--out", "run").stderr
    hslm("train", "--data", "text.txt", "--set", "data.tokenizer=wide.json", "--steps", 1, "--out", "auto")
    assert events("auto", "start")[0]["precision"] == "int8"
    Path("wide.json").unlink()
    hslm("train", "--resume", "run", "--steps", 2)
    assert encode(text, "run") == ids


def test_a_stored_token_file_of_version_2_opens():
    path = ROOT / "tests" / "fixtures" / "data" / "wide-v2.tok"
    summary = json.loads(hslm("inspect", path, "--json").stdout)
    assert (summary["tokens"], summary["largest_id"]) == (4, 262_143)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"model": {"type": "Unigram"}}, '"Unigram" is not supported'),
        ({"normalizer": {"type": "Lowercase"}}, '"Lowercase" is not supported'),
        ({"pre_tokenizer": {"type": "Metaspace"}}, '"Metaspace" is not supported'),
        ({"pre_tokenizer": None}, "no ByteLevel"),
        ({"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": True}}, "add_prefix_space"),
        ({"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "("}, "behavior": "Isolated"}}, "pattern cannot"),
        ({"added_tokens": []}, "to end a document"),
        ({"added_tokens": [{"id": 2**40, "content": "x"}]}, "limit of 262144"),
        ({"model": {"vocab": {"a": 0}, "merges": ["a b"]}}, "not in its vocabulary"),
        ({"model": {"vocab": {}, "merges": [], "byte_fallback": True}}, "byte_fallback"),
    ],
)
def test_other_tokenizers_are_refused_by_name(change, words):
    Path("other.json").write_text(json.dumps(json.loads(make_tokenizer().to_str()) | change))
    stderr = hslm("data", "encode", "builtin", "--tokenizer", "other.json", "--out", "a.tok", status=2).stderr
    assert "other.json: " in stderr and words in stderr


def test_a_pattern_that_backtracks_without_end_is_refused_when_it_does():
    path = write_model("model", kind="qwen") / "tokenizer.json"
    stored = json.loads(path.read_text())
    stored["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"] = "(?:a|a){1,30}[bc]"
    path.write_text(json.dumps(stored))
    assert "pattern cannot be used" in hslm("generate", "model", "--prompt", "a" * 40 + " b", status=2).stderr


def test_words_longer_than_the_room_are_cut_and_lose_nothing():
    text = " " * 200_000 + "x" + "é" * 70_000 + "\n" * 70_000 + "."
    merges = ROOT / "tests" / "fixtures" / "data" / "words.merges"
    assert encode(text, merges) == [byte + 4 for byte in text.encode()] + [2]


@pytest.mark.parametrize("split", ["auto", "none"])
def test_our_merges_give_the_same_ids_there(split):
    text = mixed_text(8000, seed=4) + (SOURCES / "digits-and-dashes.txt").read_text().strip()
    Path("own.txt").write_bytes(text.encode())
    hslm("train", *SMALL, "--data", "own.txt", "--set", f"tokenizer.split={split}", "--out", "run")
    hslm("export", "run", "--format", "hf", "--out", "exported")
    theirs = Tokenizer.from_file("exported/tokenizer.json")
    assert encode(text, "run") == [*theirs.encode(text).ids, 2] == encode(text, "exported")


def test_words_are_not_merged_across_and_a_stored_merges_file_says_so():
    merges = ROOT / "tests" / "fixtures" / "data" / "words.merges"  # "a" + " ", and then " " + "b"
    assert encode("a b", merges) == [101, 261, 2]
    Path("unsplit.merges").write_text(merges.read_text().removeprefix("split words\n"))
    assert encode("a b", "unsplit.merges") == [260, 102, 2]
    assert json.loads(hslm("inspect", merges, "--json").stdout)["merges"] == 2


@pytest.mark.parametrize(("least", "merges"), [(None, ["101 102"]), (1, ["101 102", "103 104"]), (3, [])])
def test_a_pair_is_merged_only_if_it_occurs_often_enough(least, merges):
    Path("text.txt").write_text("ab\nab\ncd")
    sets = ["--set", f"tokenizer.min_count={least}"] if least else []
    hslm("data", "learn", "text.txt", "--out", "out.merges", *sets)
    assert Path("out.merges").read_text().splitlines() == ["split words", *merges]


def test_merges_do_not_swallow_a_short_note():
    hslm("train", *SMALL, "--data", SOURCES / "short-note.txt", "--out", "run")
    assert events("run", "start")[0]["train_tokens"] > 200
