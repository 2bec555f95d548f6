"""Makes the benchmarks' input files from one source trace."""

import gzip
import re
import struct
import subprocess
import sys
import zlib
from pathlib import Path

NAME = re.compile(rb'"name": ?"')


def grow(source: Path, target: Path, size: int) -> Path:
    """Repeats the source's events until the file has about `size` bytes, and at least once."""
    data = source.read_bytes()
    plain_size = len(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)
    copies = max(1, size // plain_size)
    script = Path(__file__).with_name("grow_trace.py")
    subprocess.run([sys.executable, script, source, target, str(copies)], check=True)
    return target


def compress(source: Path) -> Path:
    subprocess.run(["gzip", "-6", "--keep", "--force", source], check=True)
    return Path(f"{source}.gz")


def compress_in_parts(source: Path, target: Path) -> Path:
    """Writes gzip as `record` and `export` do, from the very same text."""
    checksum = size = 0
    with source.open("rb") as plain, target.open("wb") as out:
        out.write(b"\x1f\x8b\x08\0\0\0\0\0\0\xff")
        while text := plain.read(256 << 10):
            deflater = zlib.compressobj(6, wbits=-15)
            packed = deflater.compress(text) + deflater.flush(zlib.Z_FULL_FLUSH)
            label = 1 << 40 | len(packed) << 20 | len(text)
            for shift in range(40, -1, -5):
                out.write(struct.pack("<BHH", (label >> shift & 31) << 3, 0, 0xFFFF))
            out.write(packed)
            checksum, size = zlib.crc32(text, checksum), size + len(text)
        out.write(struct.pack("<BHHII", 1, 0, 0xFFFF, checksum, size % 2**32))
    return target


def without_marks(source: Path, target: Path) -> Path:
    """Hides step marks, optimizer steps and annotations, and keeps the file's size."""
    with source.open("rb") as lines, target.open("wb") as out:
        while block := b"".join(lines.readlines(1 << 24)):
            for word in (b"ProfilerStep#", b"Optimizer.step", b"user_annotation"):
                block = block.replace(word, b"x" * len(word))
            out.write(block)
    return target


def with_stray_quotes(source: Path, target: Path) -> Path:
    """Puts an unescaped quote into one name in a thousand."""
    text = memoryview(source.read_bytes())
    with target.open("wb") as out:
        written = 0
        for index, name in enumerate(NAME.finditer(text), 1):
            if index % 1000 == 0:
                out.write(text[written : name.end()])
                out.write(b'3" ')
                written = name.end()
        out.write(text[written:])
    return target
