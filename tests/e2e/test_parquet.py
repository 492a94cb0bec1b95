"""Parquet files, written by pyarrow, give the tokens of the same texts in a plain file."""

import os
import random
import resource
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import BIN, hslm

pytestmark = pytest.mark.usefixtures("duckdb")
MIB = 2**20
TEXTS = ["One.", "twelve bytes", "thirteen byte", 'She said "é" 😀\n\nand left.']
HAS_ASAN = (BIN / "hslm").exists() and b"__asan_init" in (BIN / "hslm").read_bytes()


def write(columns, path="a.parquet", **options):
    with open(path, "wb") as file:
        pq.write_table(columns if isinstance(columns, pa.Table) else pa.table(columns), file, **options)
    return path


def encode(path, *flags, **options):
    Path("merges").touch()
    return hslm("data", "encode", path, "--merges", "merges", "--out", "tokens", *flags, errors="replace", **options)


def tokens(path, *flags, **options):
    encode(path, *flags, **options)
    return Path("tokens").read_bytes()


def tokens_of(texts):
    Path("clean.txt").write_text("".join(f"{text}\n<|endoftext|>\n" for text in texts if text))
    return tokens("clean.txt")


def refusal(path, *flags, **options):
    """Within 1 GB, except under ASan, which reserves terabytes of addresses."""
    cap = None if HAS_ASAN else lambda: resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
    message = encode(path, "--threads", 1, *flags, status=2, preexec_fn=cap, **options).stderr
    assert str(path) in message and not Path("tokens").exists()
    return message


@pytest.mark.parametrize(
    "options",
    [{"compression": codec} for codec in ["none", "snappy", "gzip", "zstd", "brotli", "lz4"]]
    + [
        {"use_dictionary": False, "data_page_version": "2.0", "data_page_size": 1000},
        {"use_dictionary": False, "column_encoding": {"text": "DELTA_BYTE_ARRAY"}},
        {"row_group_size": 77},
    ],
    ids=str,
)
def test_rows_come_in_order_however_they_are_stored(options):
    draw = random.Random(str(options))
    texts = [draw.choice([None, "", *TEXTS, f"Story {number}." * draw.randrange(9)]) for number in range(5000)]
    assert tokens(write({"id": range(5000), "text": texts}, **options)) == tokens_of(texts)


@pytest.mark.parametrize("kind", [pa.large_string(), pa.dictionary(pa.int32(), pa.string())], ids=str)
def test_each_kind_of_string_is_text(kind):
    assert tokens(write({"text": pa.array(TEXTS, kind)})) == tokens_of(TEXTS)


def test_line_ends_and_separators_are_as_in_a_text_file():
    assert tokens(write({"text": ["a\r\nb\n", "c\n<|endoftext|>\nd"]})) == tokens_of(["a\nb", "c", "d"])


@pytest.mark.parametrize(
    ("name", "field"), [(" Story Text", "story_text"), ("a\"; SELECT '", "a\"; SELECT '"), ("2", "2"), ("*", "*")]
)
def test_the_column_is_found_by_its_name(name, field):
    nested = [{field: "wrong", "more": [1]}] * len(TEXTS)
    assert tokens(write({"meta": nested, "other": TEXTS[::-1], name: TEXTS}), "--field", field) == tokens_of(TEXTS)


def test_an_exact_name_wins_and_a_tie_is_refused():
    path = write({"Text": TEXTS[::-1], "text": TEXTS})
    assert '2 columns could be "TEXT"' in refusal(path, "--field", "TEXT")
    assert tokens(path) == tokens_of(TEXTS)


@pytest.mark.parametrize("path", ["[ab].parquet", 'it\'s "a".parquet', "text=wrong/a.parquet", "caf\udce9.parquet"])
def test_an_odd_path_reads_just_that_file(path):
    write({"text": ["wrong"]})
    Path(path).parent.mkdir(exist_ok=True)
    assert tokens(write({"text": TEXTS}, path)) == tokens_of(TEXTS)


def test_a_file_with_no_extension_is_read_by_its_given_format():
    assert tokens(write({"text": TEXTS}, "stories"), "--set", "data.format=parquet") == tokens_of(TEXTS)


def test_nothing_is_written_to_the_home_or_the_working_folder(tmp_path):
    Path("home").mkdir()
    encode(write({"text": TEXTS}), env={"HOME": str(tmp_path / "home")})
    assert set(os.listdir()) - {"cache"} == {"home", "a.parquet", "merges", "tokens"} and not os.listdir("home")


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"id": [1], "story": ["a"]}, 'no field "text"; its fields are "id", "story"'),
        ({"text": [1]}, "holds BIGINT"),
        ({"text": [b"a"]}, "holds BLOB"),
        ({"text": [["a"]]}, "holds VARCHAR[]"),
        ({"text": [None, "a", None]}, "null or missing in 2 of 3"),
        ({"text": pa.array([b"a", b"\xff"]).view(pa.string())}, "UTF8"),
    ],
    ids=range(6),
)
def test_a_column_without_text_is_refused(columns, cause):
    assert cause in refusal(write(columns))


def test_a_cut_or_damaged_file_is_refused():
    path = Path(write({"text": [f"Story {number}." for number in range(9000)]}, row_group_size=3000))
    whole, last_page = path.read_bytes(), pq.read_metadata(path).row_group(2).column(0).data_page_offset
    for content in [whole[:-1], whole[: len(whole) // 2], whole[:last_page] + bytes(40) + whole[last_page + 40 :]]:
        path.write_bytes(content)
        assert "damaged, cut short or not Parquet" in refusal(path)


def test_a_record_past_the_limit_is_refused():
    path = write({"text": ["a", "b" * (64 * MIB + 1)]}, compression="zstd", write_statistics=False)
    assert "row 2 is over 64 MiB" in refusal(path)


def test_a_small_file_of_huge_pages_is_refused():
    table = pa.table({"text": pa.chunked_array([pa.array(["a" * 8 * MIB])] * 33)})
    path = write(table, compression="zstd", use_dictionary=False, write_statistics=False)
    assert "256 MiB and 200 times" in refusal(path)


def test_a_small_file_that_repeats_a_long_text_is_refused():
    texts = pa.DictionaryArray.from_arrays([0] * 10_000, ["a" * 500_000])
    assert "256 MiB and 200 times" in refusal(write({"text": texts}, compression="zstd", write_statistics=False))


def test_without_duckdb_the_message_says_how_to_get_it(tmp_path):
    Path("libduckdb.so").touch()  # hides any real one
    message = refusal(write({"text": TEXTS}), env={"LD_LIBRARY_PATH": str(tmp_path)})
    assert "conda-forge libduckdb" in message and "LD_LIBRARY_PATH" in message
