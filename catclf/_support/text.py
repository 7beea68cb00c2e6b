"""The text of a table or a list, in any encoding that an editor or Excel saves it in."""

# Given every encoding to choose from, the library often takes a few Western names for another's.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "latin_1"]


def decode(data: bytes) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    from charset_normalizer import from_bytes

    ranked = from_bytes(data, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    # Its ranking is by how much the text looks like a language, which paths do not.
    best = max(ranked, key=lambda own: own.encoding == "utf_8" and b"\0" not in data)
    return str(best), best.encoding
