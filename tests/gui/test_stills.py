"""Segmenting a layer, intermediate images, and templates."""

import threading

import dask.array as da
import numpy as np
import pytest
from napari.layers import Labels
from napari.utils import progress
from PIL import Image

from napari_wbc.segmentation import Template, intermediate_images, segment
from napari_wbc.types import CellType

MASKS = {"RBC": "rbc", "cytoplasm": "cytoplasm", "nucleus": "nucleus"}
PLACED = {
    "scale": (150, 150),
    "units": "nm",
    "translate": (4000, -900),
    "rotate": 30,
    "affine": [[1, 0.1, 5], [0, -1, 7], [0, 0, 1]],
}


def corners(layer):
    rows, cols = layer.level_shapes[0][-2:]
    lead = (0,) * (layer.ndim - 2)
    return [layer.data_to_world((*lead, *at)) for at in [(-0.5, -0.5), (rows - 0.5, cols - 0.5)]]


def lazy(fields, before_reading):
    def read(block, block_id):
        before_reading(block_id[0])
        return block

    chunks = da.from_array(fields, chunks=(1, -1, -1, -1), name=False)
    return chunks.map_blocks(read, meta=fields[:0])


@pytest.fixture(autouse=True)
def _dask_without_threads():
    with da.core.config.set(scheduler="synchronous"):
        yield


def test_a_layers_outlines_are_named_after_it_and_lie_exactly_on_it(user, fields, type_cells):
    type_cells(CellType.MONOCYTE, unsure=False)
    image = user.viewer.add_image(fields[0], name="field", **PLACED)
    user.viewer.add_image(fields[1], name="above", units="nm")
    new = user.segment(image)
    assert user.names == ["field", *(f"field {name}" for name in [*MASKS, "cell types"]), "above"]
    expected = segment(fields[0], pixel_size_um=0.15)
    for layer, mask in zip(new, MASKS.values(), strict=False):
        assert np.array_equal(layer.data, getattr(expected, mask))
        assert layer.contour > 0
    for layer in new:
        assert np.allclose(layer.data_to_world((11, 23)), image.data_to_world((11, 23)))
        assert np.array_equal([layer.scale, layer.translate], [image.scale, image.translate])
        assert layer.units == image.units
    assert np.allclose(new[2].features["area_um2"], [cell.area_um2 for cell in expected.cells])
    assert set(new[3].text.values) == {"monocyte"}
    assert f"{expected.rbc_count} red cells" in user.dock.status.report.value


def test_any_rgb_layer_gives_the_cells_of_the_plain_one(user, fields):
    rgb = fields[0]
    forms = [
        rgb.astype(np.uint16) * 257,
        rgb / 255,
        np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)]),
        [rgb, rgb[::2, ::2]],
        rgb[np.newaxis],
    ]
    for data in forms:
        nucleus = user.segment(user.viewer.add_image(data, rgb=True))[2]
        assert np.array_equal(nucleus.data.squeeze(), segment(rgb).nucleus)
        assert nucleus.features["area_um2"].isna().all()
        user.layers.clear()


def test_a_lazy_stack_is_segmented_and_the_cursor_finds_the_plane_in_view(user, fields):
    stack = lazy(fields, lambda plane: None)
    image = user.viewer.add_image(stack, scale=(2, 1, 1), translate=(10, 0, 0))
    nucleus = user.segment(image)[2]
    expected = [segment(field) for field in fields]
    assert len(nucleus.features) == sum(len(found.cells) for found in expected)
    for plane, found in enumerate(expected):
        assert np.array_equal(nucleus.data[plane], found.nucleus)
        user.viewer.dims.set_point(0, 10 + 2 * plane)
        at = np.argwhere(found.nucleus == found.cells[0].label)[0]
        status = nucleus.get_status((10 + 2 * plane, *at), world=True)
        assert f" area_px: {found.cells[0].area_px}," in str(status)
    assert "3 of 3 planes" in user.dock.status.report.value


@pytest.mark.parametrize("end", ["cancel", "napari's cancel", "fault", "close"])
def test_a_stack_shows_progress_and_keeps_the_planes_done_when_it_ends_early(user, fields, end):
    go_on = threading.Event()

    def before_reading(plane):
        if plane > 0 and threading.current_thread() is not threading.main_thread():
            assert go_on.wait(60)
            if end == "fault":
                raise OSError("The disk is gone.")

    image = user.viewer.add_image(lazy(np.tile(fields, (40, 1, 1, 1)), before_reading), name="s")
    user.dock.segment.native.click()
    user.until(lambda: user.dock.segment.text == "Cancel (1 of 120 done)")
    (bar,) = progress._all_instances
    assert (bar.n, bar.total) == (1, 120)
    if end == "cancel":
        user.dock.segment.native.click()
    elif end == "napari's cancel":
        bar.cancel()
    go_on.set()
    if end == "close":
        user.dock.parent().close()
    user.until(lambda: user.dock.segment.text == "Segment this layer")
    assert not progress._all_instances
    if end == "close":
        assert list(user.layers) == [image]
        return
    user.until_said(user.dock.status.report, "of 120 planes")
    rbc = user.layers["s RBC"].data
    assert np.array_equal(rbc[0], segment(fields[0]).rbc)
    assert not rbc[-1].any()
    assert ("The disk is gone." in user.dock.status.problem.value) == (end == "fault")


def test_a_wrong_layer_gets_a_sentence_and_the_dock_stays_usable(user, fields):
    user.dock.segment.native.click()
    user.until_refused("Select one image layer")
    for data, words in [
        (fields[0, ..., 0], "not an RGB image: its shape is (300, 400)"),
        (fields[0].transpose(2, 0, 1), "its shape is (3, 300, 400)"),
        (fields[0].astype(np.int32), "holds int32"),
        (np.where(fields[0] > 200, np.inf, 0.5), "infinite"),
    ]:
        user.viewer.add_image(data, contrast_limits=(0, 255))
        user.dock.segment.native.click()
        user.until_refused(words)
        user.until(lambda: user.dock.segment.text == "Segment this layer")
        assert len(user.layers) == 1
        user.layers.clear()
    user.segment(user.viewer.add_image(np.zeros_like(fields[0])))
    assert "black" in user.dock.status.report.value
    assert user.dock.status.problem.native.isHidden()


def test_the_live_image_is_kept_as_a_snap_before_layers_are_made_from_it(user):
    user.live()
    image, rbc, *_ = user.segment(user.layers["nucleus"])
    user.until(lambda: not user.state.live)
    assert (image.name, rbc.name) == ("snap 1", "snap 1 RBC")
    assert np.array_equal(rbc.data, segment(image.data, pixel_size_um=0.11).rbc)
    user.live()
    image, first_step, *_ = user.show_steps(user.layers["live"])
    assert image.name == "snap 2"
    assert first_step.name.endswith("(snap 2)")


def test_intermediate_images_span_the_plane_in_view(user, fields):
    image = user.viewer.add_image(fields[0], name="field", **PLACED)
    user.viewer.dims.ndisplay = 3
    layers = user.show_steps(image)
    user.viewer.dims.ndisplay = 2
    assert [layer for layer in layers if layer.visible] == layers[-1:]
    steps = intermediate_images(fields[0], pixel_size_um=0.15)
    for layer, step in zip(layers, steps, strict=True):
        assert step.name in layer.name
        assert isinstance(layer, Labels) == step.is_labels
        assert np.array_equal(layer.data, step.image)
        assert np.allclose(corners(layer), corners(image))
    user.layers.clear()
    image = user.viewer.add_image(fields)
    user.viewer.dims.set_point(0, 2)
    layer = user.show_steps(image)[0]
    assert np.array_equal(layer.data[0], intermediate_images(fields[2])[0].image)
    assert np.allclose(corners(layer), np.add(corners(image), (2, 0, 0)))
    layer.visible = True
    assert not layer._slice.empty
    user.viewer.dims.set_point(0, 1)
    assert layer._slice.empty


def test_a_template_comes_from_a_layer_or_a_file_and_an_unfit_one_is_refused(
    user, fields, tmp_path
):
    menu, session = user.dock.methods.template, user.dock.session
    Image.fromarray(fields[1]).save(tmp_path / "good.png")
    user.viewer.add_image(fields[0], name="mine")
    for choice, name, field in [
        ("From the selected layer", "mine", fields[0]),
        ("From a file…", "good.png", fields[1]),
    ]:
        user.choose(menu, choice, tmp_path / name)
        user.until(lambda name=name: menu.native.currentText() == f"Own: {name}")
        assert np.array_equal(session.analysis.template.means, Template.from_field(field).means)
    template = session.analysis.template
    steps = intermediate_images(fields[0], template=template)
    for layer, step in zip(user.show_steps(user.layers["mine"]), steps, strict=True):
        assert np.array_equal(layer.data, step.image)

    user.viewer.add_image(np.full_like(fields[0], 200))
    user.choose(menu, "From the selected layer")
    user.until_refused("template is unfit")
    user.choose(menu, "From a file…", tmp_path / "missing.png")
    user.until_refused("missing.png")
    assert (session.analysis.template, menu.native.currentText()) == (template, "Own: good.png")
    user.choose(menu, "Built-in")
    user.until(lambda: session.analysis.template is None)
    assert menu.native.currentText() == "Built-in"
