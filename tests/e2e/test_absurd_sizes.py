"""A file that claims an absurd size, or unpacks to one, is refused for that reason, within 1 GB of memory."""

import gzip
import json
import resource
import struct
from pathlib import Path

import pytest
from conftest import BIN, hslm
from training import rewrite_state, train

pytestmark = pytest.mark.usefixtures("tiny")
CAP = 10**9
MIB = 2**20
HUGE_MODEL = {
    "vocab": 65536,
    "context": 65536,
    "embed": 65536,
    "hidden": 65536,
    "blocks": 1024,
    "heads": 1,
    "vsa": False,
}
ENCODE = ["data", "encode", "--merges", "tiny.merges", "--out", "out.tok", "--threads", 1]
TRAIN = ["train", "--config", "tiny.json", "--out", "new", "--threads", 1]
HAS_ASAN = (BIN / "hslm").exists() and b"__asan_init" in (BIN / "hslm").read_bytes()


def capped(*words, status):
    """ASan reserves terabytes of addresses, so under it the cap is on each allocation, which fails likewise."""
    if HAS_ASAN:
        options = f"max_allocation_size_mb={CAP // MIB}:allocator_may_return_null=1"
        return hslm(*words, status=status, env={"ASAN_OPTIONS": options})
    return hslm(*words, status=status, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)))


def refusal(*words):
    return capped(*words, status=2).stderr


def save(name, content, size=None):
    """With a size, a hole fills the rest."""
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.truncate(size)
    return name


def bomb(start, piece, mebibytes, end=b""):
    return gzip.compress(start) + gzip.compress(piece * (MIB // len(piece))) * mebibytes + gzip.compress(end)


def with_header(text):
    return struct.pack("<Q", len(text)) + text


@pytest.mark.parametrize("size", [2**31, 2**40, 2**63, 2**64 - 1])
def test_a_state_header(size):
    name = save("bad.safetensors", struct.pack("<Q", size) + b"{}", size=2**32)
    assert f"header claims {size} bytes" in refusal("inspect", name)


def test_a_state_with_absurd_tensors_or_shape():
    train("run", {"train.steps": 0})
    raw = Path("run/state.safetensors").read_bytes()
    header = raw[8 : 8 + struct.unpack_from("<Q", raw)[0]]
    name = save("bad.safetensors", with_header(header.replace(b"[0,1152]", b"[0,%d]" % 2**62)))
    assert f"its header lists {2**62}" in refusal("inspect", name)

    config = json.loads(Path("run/config.json").read_text())
    config["model"]["context"] = 65536
    config["train"] |= {"batch": 16384, "slice": 16384}
    rewrite_state("run", config=json.dumps(config))
    assert "this shape needs" in refusal("train", "--resume", "run/state.safetensors", "--out", "new")
    rewrite_state("run", config=json.dumps({"model": HUGE_MODEL}))
    assert "not those of its config" in refusal("generate", "run")


def test_a_state_header_that_is_nothing_but_values():
    name = save("bad.safetensors", with_header(b'{"a":[' + b"0," * (4 * MIB - 8) + b"0]}"))
    assert "damaged: its header" in refusal("inspect", name)


def test_t27s():
    name = save("bad.t27s", struct.pack("<4sIIIQdddIQI", b"T27S", 1, 0, 2**32 - 1, 1, 1, 1, 0, 12, 0, 0), size=2**32)
    assert "4294967295 parameters take" in refusal(*TRAIN, "--resume", name)


def test_htok():
    save("train.tok", struct.pack("<4sII", b"HTOK", 1, 2**32 - 1), size=2**32)
    assert "counts 4294967295 tokens" in refusal(*TRAIN)


def test_merges():
    doubling = "101 101\n" + "".join(f"{id} {id}\n" for id in range(260, 324))  # the last would spell 2^65 bytes
    assert "line 17: this token spells 131072 bytes" in refusal("inspect", save("bad.merges", doubling))
    assert "more than the limit" in refusal("inspect", save("bad.merges", "101 102\n" * 70000))
    assert "larger than the limit" in refusal("inspect", save("bad.merges", "101 102\n", size=2**32))


@pytest.mark.parametrize(
    "changes",
    [
        {"model": HUGE_MODEL, "train": {"batch": 1}},
        {"model": {"context": 65536}, "train": {"batch": 16384, "slice": 16384}},
    ],
)
def test_a_config_shape(changes):
    assert "this shape needs" in refusal("train", "--config", save("bad.json", json.dumps(changes)), "--out", "new")


@pytest.mark.parametrize("command", ["train", "study"])
def test_a_config_or_study_file(command):
    assert "larger than the limit" in refusal(command, "--config", save("bad.json", "{", size=2**32))
    assert "not valid JSON" in refusal(command, "--config", save("bad.json", "[" * MIB))


def test_sections_whose_names_add_up_to_gigabytes():
    nested = '{"' + "a" * 3 * MIB + '":' + '{"a":' * 900 + "0" + "}" * 901
    assert "unknown key" in refusal("train", "--config", save("bad.json", nested))
    train("run", {"train.steps": 0})
    save("run/config.json", nested)  # here it counts as a key from a later version
    capped("compare", "run", "run", status=0)


def test_a_study():
    study = {"base": "tiny.json", "seeds": [1], "rule": {"same_bits": True}}
    for changes, words in [
        ({"seeds": list(range(10**5))}, "seeds must be a list of 1 to"),
        ({"timing": {"rounds": 2**40}}, "timing.rounds must be"),
        ({"candidate": {"threads": 2**20}}, "threads must be"),
        ({"base": save("huge.json", "{", size=2**32)}, "larger than the limit"),
    ]:
        assert words in refusal("study", "--config", save("bad.json", json.dumps(study | changes)))


def test_a_json_line_without_end():
    name = save("bad.jsonl.gz", bomb(b'{"text": "', b"a", 4096))
    message = refusal(*ENCODE, name)
    assert "line 1, column 1: this record is longer than the limit" in message and "jq" not in message


def test_a_json_line_that_is_nothing_but_values():
    name = save("bad.jsonl.gz", bomb(b'{"text": "a", "ids": [', b"0,", 32, b"0]}\n"))
    message = refusal(*ENCODE, name)
    assert "bad.jsonl.gz: line 1" in message and "limit of 2097152 values" in message


def test_commas_and_brackets_in_text_are_no_values():
    name = save("good.jsonl.gz", bomb(b'{"text": "\\"', b",[", 3, b'"}\n'))
    assert json.loads(capped(*ENCODE, name, "--json", status=0).stdout)["bytes"] == 3 * MIB + 1
