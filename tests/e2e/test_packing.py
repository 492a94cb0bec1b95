"""Compressed files through `hslm data encode`. tests/unit/data/unpack.c tries each wrong bit and each cut."""

import bz2
import gzip
import lzma
import random
import struct
import zlib

import pytest
from test_absurd_sizes import capped
from test_data import CLEAN, CLEAN_IDS, MERGES, assert_encodes, expected_ids, refusal, save

TEXT = CLEAN.encode()


def zstd_frame(blocks, window_log=17):
    """A frame of (type, size, content) blocks, as in RFC 8878. Type 0 is stored, and type 1 repeats one byte."""
    frame = b"\x28\xb5\x2f\xfd\0" + bytes([(window_log - 10) << 3])
    for number, (kind, size, content) in enumerate(blocks, 1):
        frame += (size << 3 | kind << 1 | (number == len(blocks))).to_bytes(3, "little") + content
    return frame


def zstd(text, **options):
    pieces = [text[at : at + 2**16] for at in range(0, len(text) or 1, 2**16)]
    return zstd_frame([(0, len(piece), piece) for piece in pieces], **options)


def xz(text):
    return lzma.compress(text, preset=0)


PACKERS = {"gzip": gzip.compress, "zstd": zstd, "xz": xz, "bzip2": bz2.compress}
each_packer = pytest.mark.parametrize(("kind", "pack"), PACKERS.items(), ids=PACKERS)


def capped_refusal(path):
    return capped("data", "encode", path, "--merges", MERGES, "--out", "out.tok", "--threads", 1, status=2).stderr


@each_packer
def test_a_compressed_file_is_known_under_any_name(kind, pack):
    for content in [pack(TEXT), pack(CLEAN.encode("utf-16")), pack(b"") + pack(TEXT[:9]) + pack(b"") + pack(TEXT[9:])]:
        assert assert_encodes(save("text.txt", content), CLEAN_IDS).stderr == ""


@each_packer
def test_frames_may_end_anywhere_in_a_long_text(kind, pack):
    draw = random.Random(kind)
    text = "".join(draw.choices("the cat é", k=300_000)).encode()
    ends = [0, *sorted(draw.sample(range(len(text)), 5)), len(text)]
    content = b"".join(pack(text[start:end]) for start, end in zip(ends, ends[1:], strict=False))
    assert_encodes(save("text", content), expected_ids([text]))


@each_packer
def test_a_cut_or_damaged_file_is_refused(kind, pack):
    whole = pack(TEXT)
    for content in [whole[:-1], whole + whole[:5], whole + b"?" + whole[1:], whole + b"more text\n"]:
        assert f"bad: this {kind} file is damaged or cut short" in refusal(save("bad", content))


@each_packer
def test_an_empty_or_twice_packed_file_is_refused(kind, pack):
    assert "empty" in refusal(save("nothing", pack(b"")))
    assert f"packed twice, with gzip and then with {kind}" in refusal(save("twice", pack(gzip.compress(TEXT))))


@pytest.mark.parametrize("text", ["BZh9 is how it starts", "PK", "P*MX", "x" * 257 + "ustar  and so on"])
def test_text_is_not_taken_for_a_packed_file(text):
    assert_encodes(save("text", text), expected_ids([text.encode()]))


@pytest.mark.parametrize("name", ["text.gz", "text.zst", "text.zip", "text.tar"])
def test_a_file_that_is_packed_only_in_name_needs_a_format(name):
    assert "named as a packed file, but it is not one" in refusal(save(name, TEXT))
    assert_encodes(name, CLEAN_IDS, "--set", "data.format=text")


def test_a_header_that_asks_for_absurd_memory_is_refused():
    assert "too much memory" in capped_refusal(save("text.zst", zstd(TEXT, window_log=31)))
    greedy = bytearray(xz(TEXT))
    assert greedy[14:16] == b"\x21\1"
    greedy[16] = 40  # a dictionary of 4 GiB
    greedy[20:24] = struct.pack("<I", zlib.crc32(greedy[12:20]))
    assert "too much memory" in refusal(save("text.xz", greedy))
    assert "too much memory" in capped_refusal(save("second.xz", xz(TEXT) + greedy))


def test_a_file_that_unpacks_past_the_limit_is_refused():
    blank_lines = zstd(b'{"text": "a"}\n') + (zstd_frame([(1, 2**17, b" ")]) + zstd(b"\n")) * 2**15
    assert "limit of 256 MiB and 200 times" in capped_refusal(save("bomb.jsonl", blank_lines))
