"""When a file was shot, from its name, its folders and its maker note."""

import struct
import subprocess
from datetime import datetime

import pytest
from PIL import ExifTags, Image
from support import need, scene

from catclf.frames import cards, dates
from catclf.inputs.items import Item

WHEN = datetime(2025, 6, 10, 21, 4, 5)


@pytest.mark.parametrize(
    "path",
    [
        "porch-20250610-210405.mp4",
        "2025-06-10/21-04-05.jpg",
        "2025-06-10/porch/21.04.05-21.05.00[M].dav",
        "2025/06/10/porch_210405.jpg",
        "20250610/210405.jpg",
        "2025-06/10/21h04m05s.jpg",
        "20250610/21/04/05.jpg",
        "2025-06-10/21/porch/04.05.mp4",
        "1999-01-01/2025-06-10/21-04-05.jpg",
    ],
)
def test_a_date_may_be_spread_over_folders_and_the_name(path):
    assert dates.in_name(path) == WHEN


def test_the_folder_that_holds_the_date_may_be_the_working_one(tmp_path, monkeypatch):
    (tmp_path / "2025-06-10").mkdir()
    monkeypatch.chdir("2025-06-10")
    assert dates.in_name("21-04-05.jpg") == WHEN


@pytest.mark.parametrize(
    "path",
    [
        "1453289371_9f3a1c.jpg",
        "1453289371_1234567890_o.jpg",
        "201006101234a5f0.jpg",
        "2025-06-10/IMG_0012.jpg",
        "2025-06-10/IMG_001234.jpg",
        "2025-06-10/12.jpg",
        "2025-06-10/25-00-00.jpg",
        "21-04-05.jpg",
    ],
)
def test_an_id_or_a_counter_is_no_date(path):
    assert dates.in_name(path) is None


@pytest.mark.parametrize(
    "name", ["1749589445.jpg", "a_1749589445123.jpg", "1749589445.1-9f3a1c.jpg"]
)
def test_seconds_since_1970_are_a_date(name):
    assert dates.in_name(name).isoformat() == "2025-06-10T21:04:05+00:00"


@pytest.mark.parametrize(
    ("path", "station"),
    [
        ("card/DCIM/100RECNX/a.jpg", ""),
        ("card/north/dcim/101_0610/a.jpg", "north"),
        ("card/north/2025-06-10/21/a.jpg", "north"),
        ("card/2025/06/10/north/a.jpg", "north"),
        ("card/site/north/2025-07-01/a.jpg", "site/north"),  # the day on which it was fetched
        ("card/101/a.jpg", "101"),
        ("card/06/a.jpg", "06"),
        ("card/2001/a.jpg", "2001"),
        ("card/2025-06-10/02/a.jpg", "02"),
    ],
)
def test_a_folder_is_a_camera_unless_it_is_dcim_or_a_date(path, station):
    assert cards.station_folder(cards.File(path, taken=WHEN), "card") == station


@pytest.mark.parametrize(
    ("start", "offset", "time"),
    [
        (b"\x01\xf1\x03\x00", 0x16, struct.pack("<6H", 5, 4, 21, 6, 10, 2025)),
        (b"RECONYXUF\0", 0x3B, struct.pack("<5BH", 5, 4, 21, 10, 6, 2025)),
        (b"RECONYXH2\0", 0x3E, struct.pack("<6H", 5, 4, 21, 10, 6, 2025)),
    ],
)
def test_a_reconyx_maker_note_is_read_as_exiftool_reads_it(start, offset, time):
    def taken(note):
        exif = Image.Exif()
        exif.endian = "<"
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.MakerNote] = note
        scene().save("a.jpg", exif=exif)
        with Item("a.jpg", "a.jpg").still() as picture:
            return dates.recorded(picture)

    assert taken(start) is taken(start.ljust(256, b"\xff")) is None
    assert taken((start.ljust(offset, b"\0") + time).ljust(256, b"\0")) == WHEN
    need("exiftool")
    read = subprocess.check_output(["exiftool", "-s3", "-DateTimeOriginal", "a.jpg"], text=True)
    assert read.strip() == f"{WHEN:%Y:%m:%d %H:%M:%S}"
