"""A sound file's bytes as streams that libsndfile decodes to their end, or an error if it is cut.

libsndfile believes the length in a header, reads what is left of a file that is cut off, and stops
after the first of several joined streams. It reports none of these.
"""

import re
from itertools import pairwise
from typing import Literal

from .mp3 import id3_size, mp3_streams

ByteOrder = Literal["little", "big"]

# A program that writes to a pipe cannot know the length, and claims 0, or about this or more.
_UNKNOWN_LENGTH = 0x7F000000
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
_TAG_OR_PADDING = re.compile(rb"\x00*(?:ID3|TAG|APETAGEX|\Z)")
# Fewer stray bytes than this behind the samples are not worth taking for more of them.
_STRAY_BYTES = 512
# The signature, and the header of the first block, which has 34 bytes.
_FLAC_START = re.compile(rb"fLaC[\x00\x80]\x00\x00\x22")
_OGG_HEADER, _LAST_PAGE = 27, 4
_ID3V1 = 128


def whole_streams(data: bytes, is_named_mp3: bool) -> list[bytes]:
    """The content decides the format. Only MP3 needs its name, since it has no signature."""
    data = data[id3_size(data) :]
    signature = data[:4]
    if signature in (b"RIFF", b"RF64", b"RIFX", b"FORM"):
        return [_with_true_length(data)]
    if signature == b"OggS":
        return _ogg_streams(data)
    if signature == b"fLaC":
        return _flac_streams(data)
    if is_named_mp3 or signature.startswith(b"\xff"):
        return mp3_streams(data)
    return [data]


def _with_true_length(data: bytes) -> bytes:
    """WAV and AIFF are chunks, each with a name and a size of 4 bytes, and padded to even sizes."""
    samples_chunk = b"SSND" if data.startswith(b"FORM") else b"data"
    order: ByteOrder = "big" if data.startswith((b"RIFX", b"FORM")) else "little"
    start = 12
    while data[start : start + 4] != samples_chunk:
        if start >= len(data):
            return data
        size = int.from_bytes(data[start + 4 : start + 8], order)
        start += 8 + size + size % 2
    present = len(data) - start - 8
    is_rf64 = data.startswith(b"RF64")
    stated = int.from_bytes(data[28:36] if is_rf64 else data[start + 4 : start + 8], order)
    if stated > present + 1 and (is_rf64 or stated < _UNKNOWN_LENGTH):
        raise ValueError("the file is cut off.")
    if not _holds_samples(data, start + 8 + stated, order):
        return data
    # The header was written before the last samples were, and never brought up to date.
    if is_rf64:
        sizes = (len(data) - 8).to_bytes(8, order) + present.to_bytes(8, order)
        return data[:20] + sizes + data[36:]
    if len(data) >= 1 << 32:
        raise ValueError("it is longer than the 4 GB that its format allows. Save it as FLAC.")
    file_size, chunk_size = (size.to_bytes(4, order) for size in (len(data) - 8, present))
    return data[:4] + file_size + data[8 : start + 4] + chunk_size + data[start + 8 :]


def _holds_samples(data: bytes, start: int, order: ByteOrder) -> bool:
    """Whether what follows the stated samples is neither a chunk, nor a tag, nor padding."""
    if len(data) - start < _STRAY_BYTES or _TAG_OR_PADDING.match(data, start):
        return False
    # Not every writer pads a chunk of odd size.
    for chunk in (start, start + start % 2):
        size = int.from_bytes(data[chunk + 4 : chunk + 8], order)
        if _CHUNK_NAME.match(data, chunk) and chunk + size <= len(data):
            return False
    return True


def _flac_streams(data: bytes) -> list[bytes]:
    starts = [match.start() for match in _FLAC_START.finditer(data)] or [0]
    streams = [data[start:stop] for start, stop in pairwise([*starts, len(data)])]
    # The decoder would take an ID3v1 tag for a damaged frame.
    return [part[:-_ID3V1] if part[-_ID3V1:].startswith(b"TAG") else part for part in streams]


def _ogg_streams(data: bytes) -> list[bytes]:
    """An Ogg file is pages, each with the serial number of a stream, which marks its last one."""
    streams = []
    unfinished = set()
    start = stream_start = 0
    while data.startswith(b"OggS", start) and start + _OGG_HEADER <= len(data):
        flags, serial = data[start + 5], data[start + 14 : start + 18]
        body = start + _OGG_HEADER + data[start + 26]
        start = body + sum(data[start + _OGG_HEADER : body])
        unfinished.add(serial)
        if flags & _LAST_PAGE and start <= len(data):
            unfinished.remove(serial)
        if not unfinished:
            streams.append(data[stream_start:start])
            stream_start = start
    if unfinished or not streams or data.find(b"OggS", start) >= 0:
        raise ValueError("the file is cut off or damaged.")
    return streams
