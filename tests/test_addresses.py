import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers import free_port
from support import CAT, put, refusal, run

from catclf._support.addresses import looks_like_one, parse, safe_name

NAMES = {
    "rtsp://admin@camera.local/stream": "rtsp://camera.local/stream",
    "RTSP://admin:s3cr@t/word@10.0.0.5:554/cam": "rtsp://10.0.0.5:554/cam",
    "rtsp://me@example.com:s3cr#?@camera/live": "rtsp://camera/live",
    "rtsp://admin:123/456@10.0.0.5/live": "rtsp://10.0.0.5/live",
    "rtsp://admin:ab/cd==@[::1]:554/h264Preview_01_main": "rtsp://[::1]:554/h264Preview_01_main",
    "http://cam/video.cgi?user=admin&password=@Secret123": "http://cam/video.cgi",
    "http://cam:81/snap.jpg?user=admin&password=@Secret123": "http://cam:81/snap.jpg",
    "http://a:b@10.0.0.5/snap.jpg?user=me@example.com": "http://10.0.0.5/snap.jpg",
    "http://cam/snap.jpg?u=a&p=SEC&RET3&passcode=1234&channel=2": "http://cam/snap.jpg?channel=2",
    "rtsp://nvr/cam/realmonitor?channel=3&subtype=0": "rtsp://nvr/cam/realmonitor?channel=3&subtype=0",
    "rtsp://nvr/Streaming/Channels/201": "rtsp://nvr/Streaming/Channels/201",
    "rtsp://nvr/user=a_password=x_channel=1_stream=0.sdp": "rtsp://nvr/***?channel=1&stream=0.sdp",
    "rtsps://nvr:7441/kX9fT2mQ7vLp?enableSrtp": "rtsps://nvr:7441/***",
    "rtsp://nvr/live/482913/main": "rtsp://nvr/live/***",
    "http://relay/api/stream.mp4?src=hunter2": "http://relay/api/stream.mp4",
    "rtsp://admin:p@ss/word@camera/live": "rtsp://***",  # the host could be ss, or camera
    "rtsp://admin:secret": "rtsp://***",
    "admin:secret@10.0.0.5/stream": "***10.0.0.5/stream",
    "rtsp//admin:secret@camera.local/stream": "***camera.local/stream",
    "rtsp:/admin:secret@camera/stream": "***",
    "admin:secret@rtsp://10.0.0.5/stream": "***",
}


@pytest.mark.parametrize("address", NAMES)
def test_a_name_has_only_what_is_known_to_be_safe(address):
    assert safe_name(address) == NAMES[address]


@given(
    st.lists(st.sampled_from([*"@/?#&=:;_ %'\\", "Zq", "7Zq", "Zq.Zq"]), min_size=1, max_size=6),
    st.sampled_from(["admin:{}@{}/live", "{1}/snap.jpg?u=admin&x={0}", "a:b@{1}/{0}/live"]),
)
def test_no_part_of_any_password_is_shown_wherever_it_stands(parts, layout):
    address = "http://" + layout.format("Zq" + "".join(parts), "10.0.0.5:81")
    assert "Zq" not in safe_name(address)
    assert parse(address) is None or parse(address).host == "10.0.0.5:81"


def mangled(chance, host):
    """An address with a slip or two, in the scheme or the login. Its secret begins with Zq."""
    starts = ["", "//", "://", ":/", "rtsp:/", "rtsp//", "rtsp:", "rtsp;//", "rtsp:///", "rstp://"]
    starts += ["rtsp ://", " rtsp://", '"rtsp://', "rtsp:\\\\", "http:/", "rtsp://rtsp://", "rtsp"]
    password = "Zq" + "".join(chance.choices([*"@/?#&=:;_ %!", "7", "Zq"], k=chance.randint(0, 4)))
    layout = chance.choice(
        [
            "admin:{0}@{1}/stream",
            "admin:{0}@{1}",
            "admin;{0}@{1}/snap.jpg",
            "admin:{0}@@{1}/stream",
            "admin:{0}@rtsp://{1}/stream",
            "{1}/snap.jpg?user=admin&pwd={0}",
            "{1}/user=admin_password={0}_channel=1.sdp",
            "{1}/{0}/live",
        ]
    )
    return chance.choice(starts) + layout.format(password, host)


def test_no_mangled_address_is_taken_for_a_file_or_named_with_its_password():
    chance = random.Random(0)
    for _ in range(20_000):
        address = mangled(chance, chance.choice(["10.0.0.5", "camera.local:554", "camera:81"]))
        assert looks_like_one(address), address
        assert "zq" not in safe_name(address).lower(), address


@pytest.mark.parametrize("seed", range(4))
def test_a_mangled_address_s_password_is_in_no_output_or_file_name(seed, model):
    chance, host = random.Random(seed), f"127.0.0.1:{free_port()}"
    commands = [
        ["watch", "{}", "--save", "kept", "--json"],
        ["watch", CAT, "{}", "--csv"],
        ["watch", CAT, "--mqtt", "{}"],
        ["watch", CAT, "--mqtt{}"],
        ["watch", CAT, "--save={}"],
        ["watch", CAT, "--name", "{}", "--save", "kept"],
        ["watch", CAT, "--gap", "{}"],
        ["predict", "{}", "--json", "--report", "page.html"],
        ["predict", CAT, "-m", "{}"],
        ["train", "{}"],
        ["info", "{}"],
        ["{}"],
    ]
    for command in commands:
        address = mangled(chance, host)
        result = run(*(str(word).format(address) for word in command), status=2)
        files = list(Path().rglob("*"))
        assert "Zq" not in str([result.out, result.err, files]), (command, address)
    assert "Zq" not in Path("page.html").read_text()


def test_catclf_s_own_advice_is_left_whole(model):
    assert "write rtsp://user@host/path" in refusal("watch", "admin:secret@127.0.0.1/stream")


@pytest.mark.parametrize("name", ["a:b@c.png", "me@corp/a.png", "10.0.0.5/a.png", "http/a.png"])
def test_a_file_that_exists_is_never_an_address(name, model):
    put(CAT, name)
    assert run("predict", "--only", "cat", name).out == f"{name}\n"


@pytest.mark.parametrize("name", ["photo@2x.png", ".//a.jpg", "10:30:00.jpg", "what?.jpg", "a/b"])
def test_an_ordinary_file_that_is_missing_keeps_its_name(name):
    assert not looks_like_one(name)
