# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""How install reads from a server: ranges, faults that pass, faults that do not, and limits."""

import gzip
import os
import re
import socket
import struct
from pathlib import Path

import pytest

from tests.tools.programs import VERITY, MiB, call, key_pair, noise, ok, refused
from tests.tools.server import Handler, serving
from tests.tools.verity.builder.test_verity_install import (
    BLOCK,
    CERT,
    OLD,
    P256,
    argv,
    build,
    holds_nothing_wrong,
    install,
    is_the_image,
    slot,
)

AGAIN = "Run the same command again"


@pytest.fixture(autouse=True)
def inputs(in_scratch_folder, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    key_pair("a", P256)
    Path("old").write_bytes(b"".join(OLD))


def hurried(*command, **options):
    """Run a command whose pauses take no time, and note them in seconds."""
    done = call("strace", "-o", "log", "-e", "trace=clock_nanosleep", "-e",
                "inject=clock_nanosleep:retval=0", *command, **options)
    done.pauses = [int(seconds) + int(nanos) / 1e9 for seconds, nanos in
                   re.findall(r"tv_sec=(\d+), tv_nsec=(\d+)", Path("log").read_text())]
    return done


def attempt(on_range=Handler.part, on_file=Handler.whole, options=()):
    build()
    slot()
    with serving(on_range, on_file) as server:
        done = hurried(*argv("slot", *options, at=server.url))
    done.requests = server.requests
    return done


def test_ranges_are_merged():
    changed = {*range(100, 120), *range(121, 140), 500}
    build(blocks=[block[::-1] if i in changed else block for i, block in enumerate(OLD)])
    slot()
    with serving() as server:
        result = install("slot", "--seed=old", at=server.url)
    # The manifest, the tree, one range across the gap at block 120, and block 500.
    assert len(server.requests) == 4 and is_the_image()
    assert result["fetched_bytes"] == os.path.getsize("image.json") + (6 + 41) * BLOCK


@pytest.mark.parametrize("on_range,most", [
    (lambda reply, start, end: reply.whole(), 3),
    (lambda reply, start, end: reply.part(start, min(end, start + 3 * BLOCK + 100)), 20)],
    ids=["ignores ranges", "limits ranges"])
def test_simple_servers(on_range, most):
    build("--gpt")
    slot()
    with serving(on_range) as server:
        install("slot", "--seed=old", at=server.url)
    assert len(server.requests) <= most and is_the_image()


def test_https_and_secrets_in_the_url():
    build()
    slot()
    key_pair("tls", f"{P256} -addext subjectAltName=IP:127.0.0.1")
    with serving(key="tls.key", cert="tls.pem") as server:
        url = server.url.replace("//", "//user:s3cret@") + "/image.json?token=s3cret"
        command = [VERITY, "install", f"--manifest={url}", CERT, "slot"]
        done = call(*command, env={"CURL_CA_BUNDLE": "a.pem"})
        refused(done, 1, "certificate")
        assert b"s3cret" not in done.stderr
        ok(*command, env={"CURL_CA_BUNDLE": "tls.pem"})
    assert server.requests[-1].path == "/image?token=s3cret" and is_the_image()
    assert server.requests[-1].headers["Authorization"]


def short(reply, start, end):
    reply.part(start, end, reply.content[start:(start + end) // 2])
    reply.close_connection = True


def endless(status, body=lambda reply, start, end: b"", **headers):
    def answer(reply, start=0, end=1):
        reply.begin(status, Content_Range=f"bytes {start}-{end - 1}/*", **headers)
        reply.wfile.write(body(reply, start, end))
        reply.forever()
    return answer


def endless_headers(reply, *_):
    reply.wfile.write(b"HTTP/1.1 200 OK\r\n")
    reply.forever(b"X-More: yes\r\n" * 1000)


def endless_chunks(reply, *_):
    reply.begin(302, Location="/image", Transfer_Encoding="chunked")
    reply.forever(b"1000\r\n" + bytes(4096) + b"\r\n")


def wrong_data(reply, start, end):
    reply.part(start, end, None if start > 560 * BLOCK else
               reply.content[start:end - 1] + bytes([reply.content[end - 1] ^ 1]))


BAD_SERVERS = {
    "wrong tree": (lambda reply, start, end: reply.part(start, end, noise(end - start)), 2,
                   "does not match"),
    "wrong data": (wrong_data, 2, "does not match"),
    "wrong range": (lambda reply, start, end: reply.part(start - BLOCK, end), 1, "another range"),
    "tiny range": (lambda reply, start, end: reply.part(start, start + 1), 1, "another range"),
    "no range": (lambda reply, *_: reply.begin(206, Content_Length=0), 1, "too soon"),
    "empty": (lambda reply, *_: reply.begin(200, Content_Length=0), 1, "only 0 bytes"),
    "short": (short, 1, "carry on"),
    "refusal": (lambda reply, *_: reply.begin(403, Content_Length=0), 1, "403"),
    "circle": (lambda reply, *_: reply.begin(302, Location="/image", Content_Length=0), 1, "redir"),
    "endless range": (endless(206, lambda reply, start, end: reply.content[start:end]), 1, "more"),
    "endless file": (endless(200), 2, "does not match"),
    "endless error": (endless(500), 1, "500"),
    "endless headers": (endless_headers, 1, "256 KiB"),
    "endless redirection": (endless_chunks, 1, "redirection"),
}


@pytest.mark.parametrize("name", BAD_SERVERS)
def test_a_bad_reply_writes_no_wrong_block_and_the_next_run_carries_on(name):
    on_range, status, words = BAD_SERVERS[name]
    build()
    slot()
    with serving(on_range) as server:
        refused(hurried(*argv("slot", at=server.url)), status, words, f"{server.url}/image")
        assert holds_nothing_wrong()
        server.on_range = Handler.part
        result = install("slot", at=server.url)
    assert is_the_image() and (name != "wrong data" or result["fetched_blocks"] < 20)


def test_a_bad_manifest_on_a_server():
    build()
    slot()
    with serving(on_file=endless(200)) as server:
        refused(call(*argv("slot", at=server.url)), 1, "256 KiB")
        refused(call(*argv("slot", at=f"{server.url}/gone")), 1, "404")
    done = hurried(*argv("slot", at=server.url))
    refused(done, 1, "cannot fetch", "Check the URL and the network")
    assert AGAIN.encode() not in done.stderr
    assert not any(Path("slot").read_bytes())


def status(code, **headers):
    return lambda reply, *_: reply.begin(code, Content_Length=0, **headers)


def hang_up(reply, *_):
    reply.close_connection = True


def reset(reply, *_):
    reply.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    os.close(reply.connection.detach())
    reply.close_connection = True


def cut_whole(reply, *_):
    reply.begin(200, Content_Length=len(reply.content))
    reply.wfile.write(reply.content[:len(reply.content) // 2])
    reply.close_connection = True


def failing(fault, good, *turns):
    """Answer with the fault at these turns, which count from 1."""
    replies = []

    def answer(reply, *span):
        replies.append(reply)
        (fault if len(replies) in turns else good)(reply, *span)
    return answer


PASSING = {**{str(code): status(code) for code in (408, 429, 500, 502, 503, 504)},
           "hang up": hang_up, "reset": reset, "cut": cut_whole}


@pytest.mark.parametrize("name", PASSING)
def test_a_passing_fault_is_tried_again(name):
    done = attempt(failing(PASSING[name], Handler.part, 1, 2, 4, 5, 6, 7),
                   failing(PASSING[name], Handler.whole, 1, 2, 3, 4))
    assert done.returncode == 0 and is_the_image()


@pytest.mark.parametrize("name", ["429", "503", "cut"])
def test_a_fault_that_stays_is_tried_five_times_with_growing_pauses(name):
    done = attempt(PASSING[name])
    refused(done, 1, AGAIN)
    assert len(done.requests) == 1 + 5 and done.pauses == [0.4, 0.8, 1.6, 3.2]


def test_a_cut_reply_is_resumed_for_as_long_as_blocks_arrive():
    def forty_blocks(reply, start, end):
        reply.part(start, end, reply.content[start:min(end, start + 40 * BLOCK + 100)])
        reply.close_connection = True

    done = attempt(forty_blocks)
    assert done.returncode == 0 and is_the_image()
    starts = [int(re.search(r"\d+", request.headers["Range"])[0]) for request in done.requests[2:]]
    assert starts[:8] == list(range(0, 320 * BLOCK, 40 * BLOCK))


def test_retry_after_is_obeyed_up_to_a_minute():
    done = attempt(failing(status(429, Retry_After=60), Handler.part, 1))
    assert (done.returncode, done.pauses) == (0, [60])
    done = attempt(status(503, Retry_After=86400))
    refused(done, 1, "86400 seconds", AGAIN)
    assert not done.pauses


@pytest.mark.parametrize("code,words", [
    (204, "204"), (302, "302"), (400, "400"), (401, "password"), (403, "expired"),
    (404, "no such file"), (416, "shorter"), (501, "501")])
def test_a_lasting_fault_is_not_tried_again(code, words):
    done = attempt(status(code))
    refused(done, 1, words)
    assert len(done.requests) == 2 and AGAIN.encode() not in done.stderr


@pytest.mark.parametrize("url,words", [
    ("http://127.0.0.1:1/a b/image.json", "malformed"), ("http://127.0.0.1:x/i.json", "malformed"),
    ("s3://127.0.0.1/image.json", "only http"), ("http://127.0.0.1:1/manifest", "--image")])
def test_a_url_that_cannot_work(url, words):
    slot(size=MiB)
    done = hurried(VERITY, "install", f"--manifest={url}", CERT, "slot")
    refused(done, 1, words)
    assert not done.pauses and AGAIN.encode() not in done.stderr


def flood(start, piece):
    def answer(reply, *_):
        reply.wfile.write(b"HTTP/1.1 " + start)
        # Far more than the sockets can buffer.
        for _ in range(64):
            reply.wfile.write(piece * (MiB // len(piece)))
        reply.server.requests.clear()
        reply.close_connection = True
    return answer


CHUNKED = b"200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
FLOODS = {
    "chunk extension": (CHUNKED + b"10;x=", b"y"),
    "many extensions": (CHUNKED, b"1;" + b"y" * 9000 + b"\r\n \r\n"),
    "trailers": (CHUNKED + b"1\r\n \r\n0\r\n", b"X-More: yes\r\n"),
    "headers": (b"200 OK\r\n", b"X-More: yes\r\n"),
    "one header": (b"200 OK\r\nX-More: ", b"y"),
    "1xx": (b"100 Continue\r\n\r\n", b"HTTP/1.1 100 Continue\r\n\r\n"),
    "redirection": (b"302 Found\r\nLocation: /image\r\nContent-Length: 999999999\r\n\r\n", b"y"),
    "error": (b"404 Not Found\r\n\r\n", b"y"),
    "multipart": (b"206 Partial\r\nContent-Type: multipart/byteranges; boundary=b\r\n\r\n", b" "),
    "body": (b"200 OK\r\n\r\n", b"y"),
}


@pytest.mark.parametrize("file", ["on_file", "on_range"])
@pytest.mark.parametrize("name", FLOODS)
def test_a_server_cannot_make_it_read_without_end(name, file):
    done = attempt(**{file: flood(*FLOODS[name])})
    assert done.returncode in (1, 2) and done.requests and not done.pauses
    assert holds_nothing_wrong()


def test_a_reply_in_small_chunks_is_no_flood():
    def chunked(reply, start, end):
        reply.begin(206, Content_Range=f"bytes {start}-{end - 1}/*", Transfer_Encoding="chunked")
        reply.wfile.write(b"".join(b"20\r\n" + reply.content[at:at + 32] + b"\r\n"
                                   for at in range(start, end, 32)) + b"0\r\n\r\n")

    assert attempt(chunked).returncode == 0 and is_the_image()


def encoded(name, encode):
    def answer(reply, *_):
        body = encode(reply.content)
        reply.begin(200, Content_Length=len(body), Content_Encoding=name)
        reply.wfile.write(body)
    return answer


@pytest.mark.parametrize("file", ["on_file", "on_range"])
@pytest.mark.parametrize("level", [0, 9])
def test_an_encoding_is_not_called_damage(level, file):
    done = attempt(**{file: encoded("gzip", lambda content: gzip.compress(content, level))})
    refused(done, 1, "encoding 'gzip'")
    assert b"damaged" not in done.stderr and AGAIN.encode() not in done.stderr


def test_an_encoding_in_name_only_does_no_harm():
    answer = encoded("aws-chunked", bytes)
    assert attempt(answer, answer).returncode == 0 and is_the_image()


def test_an_image_that_is_too_short():
    def half(reply, start, end):
        reply.content = reply.content[:-BLOCK]
        reply.part(start, min(end, len(reply.content)))

    done = attempt(half)
    refused(done, 1, "shorter than the manifest's image")
    assert not done.pauses


@pytest.mark.parametrize("manifest", ["", "{}/"])
@pytest.mark.parametrize("image", ["", "{}/"])
def test_the_image_may_lie_anywhere(manifest, image):
    build()
    slot()
    os.rename("image.json", "description")
    with serving() as server:
        ok(VERITY, "install", CERT, "slot", f"--manifest={manifest.format(server.url)}description",
           f"--image={image.format(server.url)}image")
    assert is_the_image()
    refused(call(VERITY, "install", CERT, "--manifest=description", "--image=slot", "slot"), 1,
            "the image itself")


def test_urls_that_are_signed_one_by_one():
    def signed(reply, start, end):
        (Handler.part if reply.path == "/image?sig=2" else status(403))(reply, start, end)

    build()
    slot()
    with serving(signed) as server:
        command = [VERITY, "install", CERT, "slot", f"--manifest={server.url}/image.json?sig=1"]
        refused(call(*command), 1, "403", "--image")
        ok(*command, f"--image={server.url}/image?sig=2")
    assert is_the_image()
