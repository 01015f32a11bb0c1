import runpy
import tracemalloc

import numpy as np
import pytest
from helpers import ROOT, Lazy, relative_error
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage import data
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fisherkernel import GMM, BagOfWords, FisherVector, RowTransformer
from fisherkernel.image import DenseSIFT, LocalColours, SpatialPyramid, grid_descriptors, load_grey

vlfeat = runpy.run_path(str(ROOT / "benchmarks" / "vlfeat.py"))
GREY = data.camera()[100:164, 200:290]


def describe(picture, **settings):
    return DenseSIFT(**settings).transform([picture])[0]


@pytest.mark.skipif(not vlfeat["PATH"], reason="the VLFeat library is not installed")
def test_descriptors_point_the_same_way_as_vlfeats():
    ours = describe(GREY, bin_sizes=[6], step=1, root=False)
    theirs, _ = vlfeat["dense_sift"](gaussian_filter(load_grey(GREY), 1, mode="nearest"), 6, 1)
    assert np.median(np.einsum("ij,ij->i", ours, theirs)) > 0.995


def test_a_ramp_fills_one_orientation():
    down, across = np.indices((60, 60))
    for orientation, ramp in {0: across, 1: across + down, 2: down, 4: -across}.items():
        middle = describe(ramp, bin_sizes=[4], step=100)[0].reshape(16, 8)
        assert (middle[:, orientation] ** 2).sum() == pytest.approx(1, abs=1e-3)


def test_root_sift_is_the_root_of_the_l1_normalised_descriptor():
    plain = describe(GREY, root=False)
    np.testing.assert_allclose(np.linalg.norm(plain, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(describe(GREY) ** 2, plain / plain.sum(1, keepdims=True), atol=1e-6)


def saved(image, name, **options):
    def save(folder):
        image.save(folder / name, **options)
        return folder / name

    return save


def with_palette():
    image = Image.fromarray(255 - GREY)
    image.putpalette(np.repeat(np.arange(256, dtype=np.uint8)[::-1], 3).tobytes())
    return image


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(Image.fromarray(np.rot90(GREY)), "turned.png", exif=exif)


FORMS = {
    "float": lambda _: GREY / 255,
    "float to 255": lambda _: GREY.astype(np.float32),
    "12 bits in 16": lambda _: GREY.astype(np.uint16) * 16,
    "one channel": lambda _: GREY[..., None],
    "rgb": lambda _: np.dstack([GREY] * 3),
    "rgba": lambda _: np.dstack([GREY] * 3 + [np.full_like(GREY, 255)]),
    "pillow": lambda _: Image.fromarray(GREY).convert("LA"),
    "png": saved(Image.fromarray(GREY), "é.PNG"),
    "text path": lambda folder: str(saved(Image.fromarray(GREY).convert("RGB"), "a.bmp")(folder)),
    "palette": saved(with_palette(), "palette.png"),
    "16-bit png": saved(Image.fromarray(GREY.astype(np.uint16) * 257), "deep.png"),
    "float tiff": saved(Image.fromarray(GREY.astype(np.float32) / 1e4), "float.tif"),
    "cmyk": saved(Image.fromarray(GREY).convert("CMYK"), "print.tif"),
    "exif": turned(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_picture_gives_the_same_descriptors(form, tmp_path):
    np.testing.assert_allclose(describe(FORMS[form](tmp_path)), describe(GREY), atol=2e-3)


def test_what_is_transparent_does_not_show(rng):
    alpha = np.where(GREY > 100, 255, 0).astype(np.uint8)
    noisy = np.where(alpha, GREY, rng.integers(256, size=GREY.shape)).astype(np.uint8)
    np.testing.assert_array_equal(*(load_grey(np.dstack([x, alpha])) for x in (GREY, noisy)))


def test_tiny_flat_and_huge_pictures():
    assert describe(GREY[:5, :3]).shape == (4, 128)
    assert describe(GREY[:1, :1]).shape == (4, 128)
    assert not describe(np.full((40, 40), 7)).any()
    assert len(describe(np.kron(GREY, np.ones((10, 10))), max_side=90)) == len(describe(GREY))


def encoder(**settings):
    return make_pipeline(
        DenseSIFT(coordinates=True, **settings),
        RowTransformer(PCA(8), passthrough=2, max_rows=2000, random_state=0),
        FisherVector(GMM(2, max_descriptors=2000), information="analytic", random_state=0),
    )


@pytest.mark.parametrize("damage", ["truncated", "text", "missing"])
def test_a_broken_picture_is_named(tmp_path, damage):
    paths = [saved(Image.fromarray(GREY), f"{name}.jpg")(tmp_path) for name in "abcd"]
    paths[2].write_bytes(paths[2].read_bytes()[:900] if damage == "truncated" else b"no picture")
    if damage == "missing":
        paths[2].unlink()
    with pytest.raises(ValueError, match=r"item 2 \(.*c\.jpg\) cannot be read"):
        encoder().fit(paths)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (GREY, "one picture"),
        (np.dstack([GREY] * 3), "one picture"),
        ([GREY, np.zeros((3, 20, 20))], r"item 1 is float64 of shape \(3, 20, 20\)"),
        ([np.full((9, 9), np.nan)], "item 0 has NaN"),
    ],
)
def test_bad_arrays_are_named(X, message):
    with pytest.raises(ValueError, match=message):
        list(DenseSIFT().transform(X))


def test_a_pipeline_streams():
    pictures = [np.roll(GREY, shift) for shift in range(300)]
    encoder().fit(pictures[:2])
    tracemalloc.start()
    encoder().fit_transform(pictures)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.2 * len(pictures) * describe(GREY).nbytes


def test_rows_are_transformed_lazily(rng):
    items = [rng.normal(5, 2, (size, 3)).astype(np.float32) for size in (50, 0, 70)]
    lazy = Lazy(items)
    wrapper = RowTransformer(StandardScaler(), passthrough=1).fit(items)
    result = wrapper.transform(lazy)
    assert not lazy.reads
    expected = np.vstack(items)
    expected[:, :2] = StandardScaler().fit_transform(expected[:, :2])
    assert relative_error(np.vstack(result), expected) < 1e-5
    assert (result[1].shape, result[2].dtype, len(result[1:])) == ((0, 3), np.float32, 2)


def test_the_pyramid_encodes_each_cell(rng):
    maps = rng.normal(size=(5, 6, 4, 3))
    items = [grid_descriptors(one, coordinates=True) for one in maps]
    pyramid = SpatialPyramid(BagOfWords(GMM(3), random_state=0), [(1, 1), (3, 2)]).fit(items)
    cells = [maps[1]] + [maps[1, y : y + 2, x : x + 2] for y in (0, 2, 4) for x in (0, 2)]
    expected = pyramid.encoder_.transform([grid_descriptors(cell) for cell in cells]) / 7**0.5
    np.testing.assert_allclose(pyramid.transform(items)[1], expected.ravel())
    assert pyramid.get_feature_names_out()[-1] == "3x2[2,1]/count[2]"
    with pytest.raises(ValueError, match="item 0 does not end in x and y"):
        pyramid.fit([grid_descriptors(one) for one in maps])


def test_a_view_that_needs_no_fit_checks_its_settings():
    with pytest.raises(ValueError, match="cell must be an integer of at least 1"):
        LocalColours(cell=0).transform([np.zeros((8, 8))])
