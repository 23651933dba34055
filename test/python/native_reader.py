"""A reader of .matslice files that knows only docs/matslice-file.md."""

import io
import struct
import zlib

import numpy as np

MAGIC = bytes.fromhex("89 53 4C 49 43 45 0D 0A")
TYPES = [None, "f8", "f4", "f2", "bf16", "i8", "i4", "u2", "u1"]


def stream_of(data):
    pages = [data[at : at + 1024] for at in range(0, len(data), 1024)]
    assert all(zlib.crc32(x[:-4], k).to_bytes(4, "little") == x[-4:] for k, x in enumerate(pages))
    return b"".join(page[:-4] for page in pages)


def pages_of(stream):
    parts = [bytes(stream[at : at + 1020]) for at in range(0, len(stream), 1020)]
    return b"".join(x + zlib.crc32(x, k).to_bytes(4, "little") for k, x in enumerate(parts))


def take(source, dtype, count):
    if dtype == "bf16":
        return (take(source, "u2", count).astype("u4") << 16).view("f4")
    return np.frombuffer(source.read(count * np.dtype(dtype).itemsize), dtype)


def take_bits(source, count):
    return np.unpackbits(take(source, "u1", -(-count // 8)), count=count, bitorder="little")


def read_segment(source, n):
    header = int(take(source, "u4", 1)[0])
    low_bits, order, gap_zeros, unary_bits = (
        header & 31,
        header >> 5 & 31,
        header >> 10 & 1023,
        header >> 20,
    )
    length = n + gap_zeros + unary_bits + n * (low_bits + order) + max(unary_bits - n, 0)
    bits = io.StringIO("".join(map(str, take_bits(source, length + -length % 32))))

    def unary(count):
        return [len(zeros) for zeros in bits.read(count).split("1")[:-1]]

    def binary(count):
        return int("0" + bits.read(count)[::-1], 2)

    highs, zeros = unary(n + gap_zeros), unary(unary_bits) or [0] * n
    gaps = [high << low_bits | binary(low_bits) for high in highs]
    return gaps, [binary(order + z) + 2 ** (order + z) - 2**order for z in zeros]


def read_packed_row(source, dtype):
    length, second = take(source, "i4", 2).tolist()
    coding, parameter, starts = second & 3, second >> 2, range(0, length, 256)
    bases = [0, *take(source, "u4", 2 * (len(starts) - 1))[1::2].tolist()]
    table = take(source, dtype, [0, parameter, length][coding])
    source.read(-source.tell() % 4)
    columns, symbols = [], []
    for start, base in zip(starts, bases, strict=True):
        gaps, more = read_segment(source, min(length - start, 256))
        columns += list(base - 1 + np.cumsum(np.add(gaps, 1)))
        symbols += more
    return columns, np.add(symbols, parameter) if coding == 0 else table[
        symbols
    ] if coding == 1 else table


def read_run(source, record, cols, dtype):
    """Yields the columns and the values of each row."""
    rows, entries, words, _ = record
    ends = take(source, "u4", rows)[:-1]
    if words == 0:
        columns = take(source, "u2" if cols <= 65536 else "u4", entries)
        yield from zip(
            np.split(columns, ends), np.split(take(source, dtype, entries), ends), strict=True
        )
    else:
        for count in np.diff(take(source, "u4", rows), prepend=0).tolist():
            yield read_packed_row(io.BytesIO(source.read(4 * count)), dtype) if count else ([], [])


def read_column(source, record, before):
    role, kind, width, flags, count, title_bytes, value_bytes = record
    title = source.read(title_bytes).decode()
    valid = take_bits(source, count) if flags & 1 else [1] * count
    if chr(kind) == "O":
        places, text = take(source, "i8", count + 1), source.read(value_bytes)
        items = [text[places[k] : places[k + 1]].decode() for k in range(count)]
    else:
        items = (
            take(source, f"{chr(kind)}{width}", count) if width else take_bits(source, count)
        ).tolist()
    items = [before[code] for code in items] if flags & 2 else items
    return (role, title), [item if has else None for item, has in zip(items, valid, strict=True)]


def read(data):
    """Returns the cells, and each column by its role and its title."""
    stream = stream_of(data)
    rows, cols, code, layout, run_count, column_count, length, magic = struct.unpack(
        "<7q8s", stream[-64:]
    )
    assert (stream[:16], length, magic) == (MAGIC + struct.pack("<q", 1), len(stream), MAGIC)
    index = io.BytesIO(stream[-64 - 32 * run_count - 56 * column_count :])
    source, dtype, columns, before = io.BytesIO(stream[16:]), TYPES[code], {}, None
    if layout == 0:
        cells = take(source, dtype, rows * cols).reshape(rows, cols)
    else:
        cells = np.zeros((rows, cols), take(source, dtype, 0).dtype)
        runs = take(index, "i8", 4 * run_count).reshape(-1, 4).tolist()
        entries = [row for record in runs for row in read_run(source, record, cols, dtype)]
        for row, (places, values) in zip(cells, entries, strict=True):
            row[places] = values
    for record in take(index, "i8", 7 * column_count).reshape(-1, 7).tolist():
        key, before = read_column(source, record, before)
        columns[key] = before
    return cells, columns
