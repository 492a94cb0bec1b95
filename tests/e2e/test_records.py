"""JSON, CSV and TSV as Python writes them give the tokens of the clean text file, or a message that names the cause."""

import csv
import io
import json
import random
from pathlib import Path

import pytest
from conftest import ROOT, hslm

MERGES = ROOT / "tests" / "fixtures" / "data" / "cats.merges"
SEPARATOR = "<|endoftext|>"
PIECES = ["the cat", "sat", " ", "\n", "\t", ",", ";", '"', "'", "\\", "\\u0041", "é", "😀", "{", "]", "NaN", "<|", "1"]


def random_texts(count, pieces=PIECES):
    generator = random.Random(count)
    texts = ("".join(generator.choices(pieces, k=generator.randrange(40))) + "." for _ in range(count))
    return [text.lstrip() for text in texts]  # a blank first line would be taken for the end of a separator's line


TEXTS = random_texts(3000)  # more than one block of the reader
RECORDS = [
    {"id": i, "story": text, "score": [0.5, float("nan"), -float("inf"), 10**80]} for i, text in enumerate(TEXTS)
]
ROWS = [["id", "story", "score"], *([i, text, 0.5] for i, text in enumerate(TEXTS))]


def encode(name, content, **options):
    Path(name).write_bytes(content.encode())
    return hslm("data", "encode", name, "--field", "story", "--merges", MERGES, "--out", f"{name}.tok", **options)


def assert_gives(name, content, texts):
    encode("clean.txt", "".join(f"{text}\n{SEPARATOR}\n" for text in texts))
    encode(name, content)
    assert Path(f"{name}.tok").read_bytes() == Path("clean.txt.tok").read_bytes()


def lines(records, **options):
    return "".join(json.dumps(record, **options) + "\n" for record in records)


def table(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


FORMS = {
    "lines.jsonl": lines(RECORDS),
    "unescaped.jsonl": lines(RECORDS, ensure_ascii=False).replace("\n", "\r\n\r\n"),
    "indented.jsonl": lines(RECORDS, indent=2),
    "strings.jsonl": lines(TEXTS),
    "strings.txt": lines(TEXTS),
    "minified.json": json.dumps(RECORDS, separators=(",", ":")),
    "indented.json": json.dumps(RECORDS, indent="\t"),
    "strings.json": json.dumps(TEXTS),
    "commas.csv": table(ROWS),
    "semicolons.csv": "sep=;\r\n" + table(ROWS, delimiter=";"),
    "all-quoted.csv": table(ROWS, delimiter=";", quoting=csv.QUOTE_ALL, lineterminator="\r"),
    "titled.csv": table([["Story", "", ""], [], ["", " STORY ", "Score"], *ROWS[1:], ["", "", ""]]),
    "one-column.csv": table([row[1]] for row in ROWS),
    "tabs.tsv": table(ROWS, delimiter="\t"),
    "between.txt": SEPARATOR.join(TEXTS),
    "at-line-ends.txt": f"{SEPARATOR}\r\n".join(TEXTS),
    "at-line-starts.txt": f"\n{SEPARATOR}".join(TEXTS),
    "in-a-field.jsonl": lines([{"story": SEPARATOR.join(TEXTS) + SEPARATOR}]),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_clean_tokens(name):
    assert_gives(name, FORMS[name], TEXTS)


def test_a_tsv_with_no_quoting_keeps_its_quotes():
    texts = random_texts(200, ["the cat", " ", '"', ","])
    assert_gives("bare.tsv", "id\tstory\n" + "".join(f"{i}\t{text}\n" for i, text in enumerate(texts)), texts)


def test_missing_texts_are_skipped_and_lone_surrogates_replaced():
    records = [{"story": "a\ud83d"}, {"story": None}, {"story": "b"}, {"id": 1}, {"story": "c"}]
    assert_gives("gaps.jsonl", lines(records), ["a\ufffd", "b", "c"])
    assert_gives("gaps.csv", "id,story\n1,a\n2,\n3,b\n", ["a", "b"])


REFUSED = {
    "other-field.jsonl": (lines([{"id": 1, "body": "a"}]), 'no field "story"; its fields are "id", "body"'),
    "other-column.csv": ("id,body\n1,a\n", 'no field "story"; its fields are "id", "body"'),
    "wrapped.json": (json.dumps({"version": 1, "data": RECORDS[:2]}), 'its fields are "version", "data"'),
    "mostly-null.jsonl": (lines([{"story": "a"}, {"story": None}, {}]), "null or missing in 2 of 3 records"),
    "number.jsonl": (lines([*RECORDS, {"story": 1}]), "line 3001, column 1"),
    "cut.jsonl": (lines(RECORDS)[:-9], "line 3000, column 1"),
    "cut.json": (json.dumps(RECORDS)[:-1], "cut short"),
    "table.txt": (table(ROWS, delimiter="\t"), "set data.format=csv"),
    "object.jsonl": (lines([{"story": {"body": "a"}}]), "nested fields are not supported"),
    "unquoted.csv": ("id,story\n1,a\n2,b, c\n", "line 3: this row has 3 cells"),
    "unclosed.csv": ('id,story\n1,a\n2,"b\n3,c\n', "line 3: a quote in this row is never closed"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_cause(name):
    content, cause = REFUSED[name]
    message = encode(name, content, status=2).stderr
    assert name in message
    assert cause in message
    assert not Path(f"{name}.tok").exists()


@pytest.mark.parametrize("text", ['"Hi."\n"Hello."\nThey left.', '"Hi."\n\n"Hello."', "Song, story, play\nand so, on"])
def test_prose_is_not_taken_for_records(text):
    assert_gives("prose.jsonl", lines([text]), [text])
    encode("prose.txt", text)
    assert Path("prose.txt.tok").read_bytes() == Path("prose.jsonl.tok").read_bytes()


def test_only_the_last_part_of_a_path_says_tsv():
    Path("x.tsv.d").mkdir()
    assert_gives("x.tsv.d/a.csv", "story\na\tb\n", ["a\tb"])


def encode_with(name, *options, **status):
    return hslm("data", "encode", name, *options, "--merges", MERGES, "--out", "out.tok", **status)


def test_a_refusal_names_the_setting_behind_it():
    Path("a.jsonl").write_text(lines([{"m": {"text": "a"}}]))
    assert "nested fields are not supported" in encode_with("a.jsonl", "--field", "m.text", status=2).stderr
    assert "data.format chose this reader" in encode_with("a.jsonl", "--set", "data.format=csv", status=2).stderr


@pytest.mark.parametrize(
    ("saved", "named"), [("utf-8", "cp1252"), ("utf-8", "cp1258"), ("latin-1", "latin-1"), ("utf-8-sig", "utf-8-sig")]
)
@pytest.mark.parametrize("lead", [0, 200_000])
def test_utf8_is_kept_and_pythons_names_are_known(saved, named, lead):
    text = "a" * lead + " café au lait\n"
    encode("clean.txt", text)
    Path("saved.txt").write_bytes(text.encode(saved))
    encode_with("saved.txt", "--set", f"data.encoding={named}")
    assert Path("out.tok").read_bytes() == Path("clean.txt.tok").read_bytes()
