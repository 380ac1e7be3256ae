import gc
import weakref

import numpy as np
from qtpy.QtGui import QOpenGLContext

from napari_wbc.gui.preparation import Preparation


def test_old_objects_are_spared_collections_but_an_old_layer_is_still_freed(viewer, qtbot):
    pixels = weakref.ref(viewer.add_image(np.zeros((8, 8))).data)
    old = [[]]
    _kept_alive = Preparation(viewer)
    assert not any(each is old for each in gc.get_objects())
    viewer.add_image(np.ones((8, 8)))  # napari holds on to the last layer that was selected.
    del viewer.layers[0]
    qtbot.waitUntil(lambda: pixels() is None, timeout=60_000)


def test_garbage_waits_while_layers_are_added_and_is_collected_again_afterwards(user):
    collecting = []
    user.layers.events.inserted.connect(lambda _: collecting.append(gc.isenabled()))
    user.live()
    user.snap()
    assert len(collecting) >= 8
    assert not any(collecting)
    user.until(gc.isenabled)
    user.viewer.close()
    assert gc.isenabled()


def test_a_deleted_layer_gives_its_memory_back_without_waiting_for_a_full_collection(user):
    pixels = weakref.ref(user.viewer.add_image(np.zeros((8, 8))).data)
    user.viewer.add_image(np.ones((8, 8)))
    gc.collect()
    del user.layers[0]
    user.until(lambda: pixels() is None)


def test_a_layer_is_removed_in_the_canvas_s_own_opengl_context(user):
    user.show_window(canvas=True)
    canvas, current = user.viewer.window._qt_viewer.canvas.native, []
    user.viewer.add_image(np.zeros((8, 8)))
    user.until(canvas.isValid)
    user.layers.events.removed.connect(lambda _: current.append(QOpenGLContext.currentContext()))
    canvas.doneCurrent()
    user.layers.clear()
    assert current == [canvas.context()]
