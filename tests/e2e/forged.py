"""Writes recordings, perf.data files, cores and ELF tables that no real tool would."""
import pathlib
import struct
import subprocess
import zlib

STRING, LIST, MODULE, STACK, IDENTITY = 1, 2, 3, 4, 5
PROCESS, BLIND_SPOT, SAMPLE = 16 + 2, 16 + 22, 16 + 25
NEWEST = 1


def saved(data, name="input"):
    pathlib.Path(name).write_bytes(data)
    return name


def zstd(data):
    return subprocess.run(["zstd", "--zstd=wlog=20"], input=data, capture_output=True,
                          check=True).stdout


def numbers(*values):
    """LEB128."""
    encoded = bytearray()
    for value in values:
        while value > 127:
            encoded.append(value & 127 | 128)
            value >>= 7
        encoded.append(value)
    return bytes(encoded)


def record(tag, body):
    return numbers(tag, len(body)) + body


def event(tag, fields):
    """`fields` has the stored value of each that changes, by its place in core/fields.c."""
    return record(tag, numbers(sum(2 << place for place in fields), *fields.values()))


def block(records, events=0):
    return numbers(len(records)) + records + bytes(events)


def checked(header):
    return header + struct.pack("I", zlib.crc32(header))


def recording(*blocks):
    """Each block is a span of its own."""
    data, packed = checked(b"\x89SWR\r\n\x1a\n\1\0\0\0"), {raw: zstd(raw) for raw in set(blocks)}
    for number, raw in enumerate(blocks):
        stored, flags = packed[raw], 3 if number == len(blocks) - 1 else 1
        data += checked(struct.pack("4sHH5I", b"\xf5SWC", 0, flags, number, 0, len(stored),
                                    len(raw), zlib.crc32(stored))) + stored
    return data


def perf_record(kind, body):
    return struct.pack("IHH", kind, 0, 8 + len(body)) + body


def perf_data(records, events=1):
    """As written to a pipe. Its samples are of the CPU clock, and hold an address and a pid."""
    attr = struct.pack("IIQQQ", 1, 64, 0, 1, 3).ljust(64, b"\0")
    return b"PERFILE2" + struct.pack("Q", 16) + perf_record(64, attr) * events + records


def perf_compressed(stream):
    return b"".join(perf_record(81, stream[at:at + 60000]) for at in range(0, len(stream), 60000))


def core(threads, segments=1):
    notes = b"".join(struct.pack("III8s12xH18xI300x", 5, 336, 1, b"CORE", 11, tid)
                     for tid in range(1, threads + 1))
    # The count of segments is in a section header, which follows the ELF header.
    header = struct.pack("<16sHHIQQQI6H", b"\x7fELF\2\1\1", 4, 62, 1, 0, 128, 64, 0, 64, 56, 0xffff,
                         64, 1, 0) + struct.pack("44xI16x", segments)
    return header + struct.pack("IIQ16xQ16x", 4, 0, 184, len(notes)) + notes


def section_resize(path, name, size):
    """Moves a section to a hole at the end of the file."""
    data = pathlib.Path(path).read_bytes()
    table, count, names = struct.unpack_from("Q12xHH", data, 40)
    [text] = struct.unpack_from("Q", data, table + 64 * names + 24)
    [header] = [at for at in range(table, table + 64 * count, 64) if data.startswith(
        name.encode() + b"\0", text + struct.unpack_from("I", data, at)[0])]
    with open(path, "r+b") as file:
        file.seek(header + 24)
        file.write(struct.pack("QQ", len(data), size))
        file.truncate(len(data) + size)
