"""Picture files of every depth and orientation give the pixels that they show."""

import tracemalloc

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from fisherkernel.image import load_grey

TEN_BITS = np.random.default_rng(0).integers(0, 1024, (12, 20, 3)).astype(np.uint16)


def upright(pixels, orientation):
    """What Pillow shows of each channel under an EXIF orientation."""
    planes = []
    for plane in np.atleast_3d(pixels).transpose(2, 0, 1):
        image = Image.fromarray(plane.astype(np.int32))
        image.getexif()[274] = orientation
        planes.append(np.asarray(ImageOps.exif_transpose(image)))
    return np.dstack(planes)


@pytest.mark.parametrize("suffix", ["png", "tif", "ppm"])
def test_sixteen_bit_colour_keeps_its_precision(tmp_path, suffix):
    cv2.imwrite(str(tmp_path / f"a.{suffix}"), TEN_BITS[..., ::-1])
    np.testing.assert_array_equal(load_grey(tmp_path / f"a.{suffix}"), load_grey(TEN_BITS))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("pixels", [TEN_BITS, TEN_BITS[..., 0], TEN_BITS[..., 0].astype(np.uint8)])
def test_a_tiff_is_turned_upright(tmp_path, pixels, orientation):
    tifffile.imwrite(tmp_path / "a.tif", pixels, extratags=[(274, "H", 1, orientation)])
    expected = load_grey(upright(pixels, orientation))
    np.testing.assert_array_equal(load_grey(tmp_path / "a.tif"), expected)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_deep_png_is_turned_upright(tmp_path, orientation):
    exif, small = Image.Exif(), tmp_path / "small.png"
    exif[274] = orientation
    Image.new("L", (1, 1)).save(small, exif=exif)
    tagged, plain = small.read_bytes(), cv2.imencode(".png", TEN_BITS[..., ::-1])[1].tobytes()
    chunk = tagged[tagged.index(b"eXIf") - 4 : tagged.index(b"IDAT") - 4]
    (tmp_path / "a.png").write_bytes(plain[:33] + chunk + plain[33:])
    expected = load_grey(upright(TEN_BITS, orientation))
    np.testing.assert_array_equal(load_grey(tmp_path / "a.png"), expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_white_is_zero(tmp_path, dtype):
    stored = (TEN_BITS[..., 0] // 4).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="miniswhite")
    np.testing.assert_allclose(load_grey(tmp_path / "a.tif"), 1 - load_grey(stored), atol=1e-6)


@pytest.mark.parametrize("suffix", ["tif", "gif"])
def test_several_pages_are_refused(tmp_path, suffix):
    first, *others = (Image.fromarray(TEN_BITS[..., n].astype(np.uint8)) for n in range(3))
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=others)
    with pytest.raises(ValueError, match=rf"a\.{suffix}.* 3 pages"):
        load_grey(tmp_path / f"a.{suffix}")


def test_a_large_jpeg_is_shrunk_as_it_is_decoded(tmp_path):
    Image.fromarray(TEN_BITS.astype(np.uint8)).resize((3000, 1800)).save(tmp_path / "a.jpg")
    tracemalloc.start()
    small = load_grey(tmp_path / "a.jpg", max_side=100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * 1800
    with Image.open(tmp_path / "a.jpg") as whole:
        np.testing.assert_allclose(small, load_grey(np.asarray(whole), max_side=100), atol=0.02)
