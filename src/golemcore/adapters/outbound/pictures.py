"""Images for models, capped on entry, so that one odd picture cannot fail every later request."""

import asyncio
import base64
import io
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

from golemcore.adapters.outbound.files.text import write_atomically
from golemcore.domain.errors import GolemError

# Providers scale anything larger down to about this themselves.
LONGEST_SIDE = 1568
MOST_PIXELS = 50_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP")


class PictureFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def keep(self, content: bytes) -> str:
        name = f"{uuid4().hex}.jpg"
        try:
            await asyncio.to_thread(lambda: write_atomically(self._folder / name, _capped(content)))
        except OSError as error:
            raise GolemError(f"it could not be stored ({error.strerror}).") from None
        return name

    def data_url(self, name: str) -> str | None:
        path = self._folder / name
        return f"data:image/jpeg;base64,{base64.b64encode(path.read_bytes()).decode()}" if path.exists() else None

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            (self._folder / name).unlink(missing_ok=True)


def _capped(content: bytes) -> bytes:
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(content), formats=FORMATS) as image:
            if image.width * image.height > MOST_PIXELS:
                raise GolemError(f"it has over {MOST_PIXELS:,} pixels.")
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise GolemError(f"it is not a readable image ({', '.join(FORMATS)}).") from None
    # Dark lines on a transparent ground would vanish on black.
    flat, jpeg = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright), io.BytesIO()
    flat.convert("RGB").save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()
