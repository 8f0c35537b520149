"""Turns a file's bytes into text, for every format that people edit."""

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")


def decode(data: bytes, *, otherwise: str) -> str:
    """`otherwise` is the encoding of a file that is in no form of Unicode.

    A byte that makes no sense becomes U+FFFD: in a comment that is harmless, and elsewhere the
    format's parser can tell its line.
    """
    try:
        import chardet
    except ImportError as error:
        raise ImportError(
            "reading a signature or NNEF file needs chardet: install packcall with its 'models' "
            "or 'nnef' extra, or run 'pip install chardet'"
        ) from error

    found = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=[*_UNICODE, otherwise],
        no_match_encoding=otherwise,
    )
    return data.decode(found["encoding"] or otherwise, errors="replace")
