"""gzip as other programs write it (RFC 1952)."""

import struct
import zlib

import pytest

HEADER_CRC, EXTRA, NAME, COMMENT = 2, 4, 8, 16


def member(text, flags, level):
    head = struct.pack("<HBBIBB", 0x8B1F, 8, flags, 0, 0, 3)
    head += b"\6\0BC\2\0\0\0" * bool(flags & EXTRA)
    head += b"a.csv\0" * bool(flags & NAME) + b"a comment\0" * bool(flags & COMMENT)
    if flags & HEADER_CRC:
        head += struct.pack("<H", zlib.crc32(head) & 0xFFFF)
    body = zlib.compress(text, level, wbits=-zlib.MAX_WBITS)
    return head + body + struct.pack("<II", zlib.crc32(text), len(text))


def test_members_may_be_cut_anywhere_by_the_end_of_a_read(cli):
    """They are so short that reads end in every part of a header, a body and a trailer."""
    rows = [f"{i},{2 * i + 1}\n".encode() for i in range(997)]
    members = [member(row, 2 * (i % 16), level=i % 3) for i, row in enumerate(rows)]
    (cli.folder / "a.gz").write_bytes(member(b"x,y\n", NAME, 6) + b"".join(members) * 300)

    result = cli.json("fit", "a.gz", "-y", "y")
    assert result["rows"]["used"] == 300 * 997
    assert (result["intercept"], result["coef"]["x"]) == pytest.approx((1, 2))
