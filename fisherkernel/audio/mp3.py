"""The frames of an MP3 file, counted, so that a decoder reads all of them.

libsndfile stops at the length that a Xing frame states. Without one it stops at an estimate from
the first frame's size, which is short if the bit rate varies.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

# Eleven set bits, then a version and a layer that exist; or an ID3v2 tag, whose content may be
# anything.
_FRAME_OR_TAG = re.compile(rb"\xff[\xe2-\xe7\xf2-\xf7\xfa-\xff]|ID3[\x02-\x04]\x00")
_BETWEEN_FRAMES = re.compile(rb"\x00*(?:ID3|TAG|APETAGEX|LYRICS|\Z)")
# Kilobits a second for the indices 1 to 14, by whether the version is MPEG-1, and by the layer.
_BIT_RATES = {
    (True, 1): (32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448),
    (True, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (True, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (False, 1): (32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256),
    (False, 2): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
    (False, 3): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
}
# Other bytes can look like one header, but hardly like this many in a row.
_FRAMES_IN_A_ROW = 3


class _Header(NamedTuple):
    size: int
    layer: int
    rate: int
    # Where a Xing or Info mark would start: behind the header and the side information.
    mark_offset: int


def mp3_streams(data: bytes) -> list[bytes]:
    """The file without its tags, in parts that each are decoded to their last frame.

    A file that was joined from others has a part for each.
    """
    parts: list[tuple[list[bytes], int | None]] = []
    previous = None
    for header, frame in _frames(data):
        form = header.layer, header.rate, header.mark_offset
        stated = _stated_count(header, frame)
        if form != previous or stated is not None:
            frames: list[bytes] = []
            parts.append((frames, stated))
        frames.append(frame)
        previous = form
    # The frames of a free bit rate state no size. They are all alike, so the estimate holds.
    return [_counted(frames, stated) for frames, stated in parts] or [data]


def id3_size(data: bytes, start: int = 0) -> int:
    """The bytes in the ID3v2 tag that starts here, or 0 if none does."""
    if not data.startswith(b"ID3", start):
        return 0
    # The size behind the tag's header of 10 bytes has seven bits in each of four bytes.
    digits = reversed(data[start + 6 : start + 10])
    return 10 + sum(digit << 7 * place for place, digit in enumerate(digits))


def _header(data: bytes, start: int = 0) -> _Header | None:
    bits = int.from_bytes(data[start : start + 4])
    version, layer = bits >> 19 & 3, 4 - (bits >> 17 & 3)
    bit_rate_index, rate_index, padding = bits >> 12 & 15, bits >> 10 & 3, bits >> 9 & 1
    if bits >> 21 != 0x7FF or version == 1 or layer == 4:
        return None
    if bit_rate_index in (0, 15) or rate_index == 3:
        return None
    is_mpeg1, is_mono = version == 3, bits >> 6 & 3 == 3
    rate = (44100, 48000, 32000)[rate_index] // {3: 1, 2: 2, 0: 4}[version]
    bit_rate = 1000 * _BIT_RATES[is_mpeg1, layer][bit_rate_index - 1]
    # A frame of n samples has n / 8 · bit rate / rate bytes, in slots of 4 bytes in layer I.
    if layer == 1:
        size = 4 * (12 * bit_rate // rate + padding)
    else:
        size = (144 if is_mpeg1 or layer == 2 else 72) * bit_rate // rate + padding
    mono_side, stereo_side = (17, 32) if is_mpeg1 else (9, 17)
    return _Header(size, layer, rate, 4 + (mono_side if is_mono else stereo_side))


def _frames(data: bytes) -> Iterator[tuple[_Header, bytes]]:
    start = _next_frame(data, 0)
    while start is not None:
        while header := _header(data, start):
            if start + header.size > len(data):
                raise ValueError("the file is cut off.")
            yield header, data[start : start + header.size]
            start += header.size
        if data.startswith(b"\xff", start) and len(data) - start < 4:
            raise ValueError("the file is cut off.")
        end = start
        start = _next_frame(data, end)
        if start is not None and not _BETWEEN_FRAMES.match(data, end, start):
            raise ValueError(f"it is damaged at byte {end:,}.")


def _next_frame(data: bytes, start: int) -> int | None:
    while match := _FRAME_OR_TAG.search(data, start):
        start = match.start()
        if tag_size := id3_size(data, start):
            start += tag_size
        elif _starts_frames(data, start):
            return start
        else:
            start += 1
    return None


def _starts_frames(data: bytes, start: int) -> bool:
    rates = set()
    for _ in range(_FRAMES_IN_A_ROW):
        if (header := _header(data, start)) is None:
            return False
        rates.add(header.rate)
        start += header.size
    return len(rates) == 1


def _stated_count(header: _Header, frame: bytes) -> int | None:
    """The frames that follow this one, if it is a header of the stream; 0 if it does not say."""
    mark = frame[header.mark_offset : header.mark_offset + 12]
    if mark.startswith((b"Xing", b"Info")):
        has_count = int.from_bytes(mark[4:8]) & 1
        return int.from_bytes(mark[8:]) if has_count else 0
    return int.from_bytes(frame[50:54]) if frame[36:40] == b"VBRI" else None


def _counted(frames: list[bytes], stated: int | None) -> bytes:
    """The frames as a stream whose length the decoder gets right."""
    if stated is None:
        if len(frames[0]) == min(map(len, frames)):
            # The estimate is long enough, as it is at a constant bit rate.
            return b"".join(frames)
        return _xing_frame(frames[0], len(frames)) + b"".join(frames)
    # Some encoders count the header's frame too.
    if stated > len(frames):
        raise ValueError("the file is cut off.")
    if stated and stated >= len(frames) - 1 and frames[0][36:40] != b"VBRI":
        # The encoder's header also tells the decoder which silence the encoder added.
        return b"".join(frames)
    return _xing_frame(frames[0], len(frames) - 1) + b"".join(frames[1:])


def _xing_frame(model: bytes, n_frames: int) -> bytes:
    """A frame of the same form as `model`, at the highest bit rate and with no checksum."""
    start = bytes([model[0], model[1] | 1, model[2] & 0x0C | 0xE0, model[3]])
    header = _header(start)
    assert header is not None
    if header.layer != 3:
        return b""
    mark = b"Xing" + (1).to_bytes(4) + n_frames.to_bytes(4)
    return (start.ljust(header.mark_offset, b"\0") + mark).ljust(header.size, b"\0")
