"""A Word document as Markdown, with its tracked changes accepted and without its comments and pictures."""

import io
import zipfile

import mammoth

from policy_generator.base.documents import MB
from policy_generator.base.errors import InputError
from policy_generator.inputs.converters.html import as_markdown

MAX_UNPACKED_MB = 50
"""Of XML. A small archive can unpack to far more."""

_STYLES = "p[style-name='Title'] => h1:fresh"


def read(name: str, data: bytes) -> str:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked = sum(part.file_size for part in archive.infolist() if "/media/" not in part.filename)
        if unpacked > MAX_UNPACKED_MB * MB:
            raise InputError(f"{name}: unpacks to more than the limit of {MAX_UNPACKED_MB} MB. Split it.")
        html = mammoth.convert_to_html(
            io.BytesIO(data), style_map=_STYLES, include_embedded_style_map=False, convert_image=lambda _: []
        ).value
    except InputError:
        raise
    except Exception as error:  # Damage surfaces as whatever the zip or XML reader happens to raise.
        raise InputError(
            f"{name}: damaged, or not a Word document ({str(error)[:100] or type(error).__name__}). "
            "Open it and save it again as .docx."
        ) from None
    return as_markdown(html, name)
