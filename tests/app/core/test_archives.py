import io
import random
import stat
import struct
import zipfile
import zlib

import pytest
from inflate64 import Deflater

from skulens.core import limits
from skulens.core.archives import require_zip, unpack
from skulens.core.problems import Problem
from tests.support.jobs import zipped

CLEAN = {"blåbær/1.jpg": b"one", "ost/2.jpg": b"two"}


def unpacked(tmp_path, content, max_bytes=2**20):
    (archive := tmp_path / "a.zip").write_bytes(content)
    unpack(archive, folder := tmp_path / "deep/out", max_bytes=max_bytes, progress=lambda _: None)
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def refusal(tmp_path, content, **options):
    with pytest.raises(Problem) as caught:
        unpacked(tmp_path, content, **options)
    return caught.value.code, caught.value.detail


def with_names_in(encoding):
    """As programs write them that do not set the UTF-8 flag."""
    name = "blåbær".encode(encoding)
    return zipped({f"{'Q' * len(name)}/1.jpg": b"one", "ost/2.jpg": b"two"}).replace(b"Q" * len(name), name)


@pytest.mark.parametrize(
    "content",
    [
        zipped(CLEAN, zipfile.ZIP_DEFLATED),
        zipped({"a/": b"", "__MACOSX/a/._1.jpg": b"", "a/.DS_Store": b""} | {f"a/b/{n}": c for n, c in CLEAN.items()}),
        zipped({name.replace("/", "\\"): content for name, content in CLEAN.items()} | {"ost\\Thumbs.db": b""}),
        zipped({f"./{name}": content for name, content in CLEAN.items()}),
        with_names_in("utf-8"),
        with_names_in("cp437"),
    ],
    ids=["deflated", "wrapped, from macOS", "backslashes", "dot slash", "unflagged UTF-8", "Windows' code page"],
)
def test_a_zip_as_people_pack_it_gives_the_clean_ones_files(tmp_path, content):
    assert unpacked(tmp_path, content) == CLEAN


@pytest.mark.parametrize("name", ["../x.jpg", "a/../../x.jpg", "..\\x.jpg", "{}/x.jpg", "C:x.jpg", ".hidden/../../x"])
def test_a_path_that_leaves_the_folder_is_refused_before_anything_is_written(tmp_path, name):
    assert refusal(tmp_path, zipped(CLEAN | {name.format(tmp_path): b"x"}))[0] == "unsafe_zip"
    assert [path.name for path in tmp_path.rglob("*")] == ["a.zip"]


def test_a_link_becomes_a_plain_file(tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(link, "../../a.zip")
    assert unpacked(tmp_path, buffer.getvalue()) == {"link": b"../../a.zip"}


def test_each_limit_is_named(tmp_path, monkeypatch):
    zeros = zipped({"a": bytes(3 * 2**20)}, zipfile.ZIP_DEFLATED)
    assert refusal(tmp_path, zeros) == (
        "zip_too_large",
        "The ZIP unpacks to 3 MiB; the limit for one of its size is 1 MiB.",
    )
    monkeypatch.setattr(limits, "ZIP_BYTES_ALWAYS", 2 * 2**20)
    assert "is 2 MiB" in refusal(tmp_path, zeros, max_bytes=2**30)[1]
    monkeypatch.setattr(limits, "ZIP_FILES", 1)
    assert "2 files" in refusal(tmp_path, zipped(CLEAN))[1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped(CLEAN).replace(b"one", b"eno"), "CRC"),
        (zipped({"a": b"", "a/b": b""}), "twice"),
        (zipped({"å" * 200: b""}), "too long"),
        (zipped({"a": b"x"}).replace(b"PK\1\2\x14\3\x14\0\0", b"PK\1\2\x14\3\x14\0\1"), "password"),
    ],
    ids=range(4),
)
def test_a_broken_zip_is_refused_with_the_cause(tmp_path, content, cause):
    code, detail = refusal(tmp_path, content)
    assert (code, cause in detail) == ("broken_zip", True)


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_any_damage_gives_a_refusal_or_files_that_are_whole(tmp_path, compression):
    rng, refused = random.Random(0), 0
    for i in range(150):
        content = bytearray(zipped(CLEAN, compression))
        content[rng.randrange(len(content))] = rng.randrange(256)
        (tmp_path / str(i)).mkdir()
        try:
            assert set(unpacked(tmp_path / str(i), content).values()) <= set(CLEAN.values())
        except Problem:
            refused += 1
    assert refused > 30


def test_one_part_of_a_split_zip_is_refused():
    locator = struct.pack("<4sLQL", b"PK\x06\x07", 1, 0, 2)  # of a ZIP64 in two parts
    with pytest.raises(Problem) as caught:
        require_zip(io.BytesIO(bytes(100) + locator + zipped({})))
    assert caught.value.code == "broken_zip"


def in_deflate64(content, declared=None):
    """A ZIP of one file, as Windows packs a large folder."""
    deflater, declared = Deflater(), declared or content
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a", deflater.deflate(content) + deflater.flush())
        entry = archive.getinfo("a")
        entry.compress_type, entry.file_size, entry.CRC = 9, len(declared), zlib.crc32(declared)
    return packed.getvalue()


def test_deflate64_is_unpacked_and_checked(tmp_path):
    content = random.Random(0).randbytes(20_000).hex().encode() * 3 + bytes(100_000)
    assert unpacked(tmp_path, in_deflate64(content)) == {"a": content}
    for number, declared in enumerate([content[:100], content[::-1]]):
        (folder := tmp_path / str(number)).mkdir()
        with pytest.raises(Problem, match="Bad CRC"):
            unpacked(folder, in_deflate64(content, declared))
