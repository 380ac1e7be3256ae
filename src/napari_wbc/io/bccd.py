"""A few real fields from the BCCD data set (MIT licence), fetched when first asked for."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from napari_wbc.io.folders import cache_folder
from napari_wbc.io.reading import read_image
from napari_wbc.types import RGB

ADDRESS = (
    "https://raw.githubusercontent.com/Shenggan/BCCD_Dataset/"
    "d272fb14cdff6e473fafeeeba32aba5f560e9e43/BCCD/JPEGImages/"
)
SHA256 = {
    "BloodImage_00002.jpg": "5d2b7aec254e54424feccff89587d81439005e78bb107840c2aa7535bfaf6fb6",
    "BloodImage_00020.jpg": "9a451f4c73509cb3f4412cb57a2065a6b85f2759b84be5d662a419c316f59504",
    "BloodImage_00104.jpg": "bc75b95c506e467c421d1afd8c59277a78630b427fd54e8d332f8a42ec8b6fac",
    "BloodImage_00009.jpg": "734527f21c96fd1a78e5a4bf6b0505c01e0c2e0eecd3a7f663369d3ad868257b",
}
"""A neutrophil, a lymphocyte, a monocyte and an eosinophil."""

CACHE = cache_folder() / "bccd"

TIMEOUT_S = 10
"""A hospital's firewall often neither answers nor refuses."""


def fields() -> list[RGB]:
    """Raises OSError, with one sentence, if they are neither in the cache nor to be had."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(SHA256)) as threads:
        return [read_image(path) for path in threads.map(_fetch, SHA256)]


def _fetch(name: str) -> Path:
    import pooch
    import requests

    store = pooch.create(CACHE, ADDRESS, registry=SHA256)
    try:
        return Path(store.fetch(name, downloader=pooch.HTTPDownloader(timeout=TIMEOUT_S)))
    except requests.RequestException:
        raise OSError(
            "The BCCD fields could not be downloaded; connect to the internet and try again, or"
            " open a simulated smear."
        ) from None
    except ValueError:
        raise OSError(
            f"The download of {name} is not the published image, so it was discarded; a proxy or"
            " a network's sign-in page may be in the way."
        ) from None
