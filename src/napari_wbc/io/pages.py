"""Self-contained web pages, in which users' text stays text."""

import base64
from datetime import datetime

from napari_wbc.encoding import jpeg
from napari_wbc.types import RGB

_QUALITY = 80


def render_page(package: str, template: str, /, **values: object) -> str:
    """Fill a package's template, which has the filters `time` and `jpeg_uri`."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    pages = Environment(
        loader=PackageLoader(package, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"time": _time, "jpeg_uri": jpeg_uri}
    return pages.get_template(template).render(values)


def jpeg_uri(rgb: RGB) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg(rgb, _QUALITY)).decode()}"


def _time(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M %z}"
