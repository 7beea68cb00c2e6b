import pytest
from hypothesis import given
from hypothesis import strategies as st

from catclf._support.addresses import parse, safe_name, without_secrets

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
    message = without_secrets(f"{address} and {address!r}", ["catclf", f"--model={address}"])
    assert "Zq" not in message
    assert parse(address) is None or parse(address).host == "10.0.0.5:81"
