"""Remove metadata from JPEG, PNG and WebP files without re-encoding their pixels."""

import re

# Allowlists, because private chunks and comments can also contain GPS coordinates.
PNG_CHUNKS = b"IHDR PLTE IDAT IEND tRNS gAMA cHRM sRGB iCCP cICP pHYs sBIT bKGD".split()
WEBP_CHUNKS = (b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ICCP", b"ANIM", b"ANMF")
JPEG_APP_SEGMENTS = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")
# Matches the markers that have a length field, and end-of-image.
JPEG_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")


def strip_jpeg_metadata(content: bytes) -> bytes:
    output, offset = bytearray(), 0
    while marker := JPEG_MARKER.search(content, offset):
        output += content[offset : marker.start()]
        if marker[0] == b"\xff\xd9":
            return bytes(output + marker[0])
        offset = marker.end() + int.from_bytes(content[marker.end() : marker.end() + 2])
        segment = content[marker.start() : offset]
        if segment[1] < 0xE0 or (segment[1] != 0xFE and segment.startswith(JPEG_APP_SEGMENTS, 4)):
            output += segment
    return bytes(output + content[offset:])


def strip_png_metadata(content: bytes) -> bytes:
    output, offset, chunk_type = bytearray(content[:8]), 8, b""
    while offset < len(content) and chunk_type != b"IEND":
        end = offset + 12 + int.from_bytes(content[offset : offset + 4])
        if (chunk_type := content[offset + 4 : offset + 8]) in PNG_CHUNKS:
            output += content[offset:end]
        offset = end
    return bytes(output)


def strip_webp_metadata(content: bytes) -> bytes:
    output, offset = bytearray(b"WEBP"), 12
    while offset < min(len(content), 8 + int.from_bytes(content[4:8], "little")):
        size = int.from_bytes(content[offset + 4 : offset + 8], "little")
        end = offset + 8 + size + size % 2
        if content.startswith(WEBP_CHUNKS, offset):
            output += content[offset:end]
        offset = end
    return b"RIFF" + len(output).to_bytes(4, "little") + output


METADATA_STRIPPERS = {
    "jpg": strip_jpeg_metadata,
    "png": strip_png_metadata,
    "webp": strip_webp_metadata,
}
