from napari_wbc.evaluation.matching import Box, Detection, Find, Point, match_boxes, match_points
from napari_wbc.evaluation.metrics import Share

SHAPE = (60, 100)


def find(x, y, radius=4):
    return Find(Point(x, y), Box(x - radius, y - radius, x + radius, y + radius))


def test_zhangs_a1_and_a2_beside_recall():
    boxes = [Box(10, 10, 20, 20), Box(30, 10, 40, 20), Box(70, 10, 80, 20)]
    finds = [find(15, 15), find(18, 18), find(35, 15), find(50, 40)]
    detection = match_boxes(finds, boxes, SHAPE)
    assert detection == Detection(2, missed=(boxes[2],), false=(finds[1].box, finds[3].box))
    assert (detection.precision, detection.found_per_true) == (Share(2, 4), Share(4, 3))
    assert (detection.recall, detection.f1) == (Share(2, 3), Share(4, 7))


def test_overlapping_boxes_get_as_many_matches_as_can_be():
    boxes = [Box(10, 10, 40, 40), Box(24, 10, 70, 40)]
    assert match_boxes([find(25, 25), find(12, 12)], boxes, SHAPE) == Detection(2)


def test_the_edge_is_dropped_after_matching():
    at_edge, inside = Box(80, 10, 98, 30), Box(80, 35, 97, 57)
    assert match_boxes([find(90, 20), find(6, 30)], [at_edge], SHAPE) == Detection()
    assert match_boxes([find(90, 50, radius=10)], [inside], SHAPE) == Detection(1)
    assert match_boxes([], [at_edge, inside], SHAPE) == Detection(missed=(inside,))
    assert match_boxes([find(7, 30)], [], SHAPE) == Detection(false=(find(7, 30).box,))


def test_a_point_needs_a_cell_of_its_own(paint):
    labels = paint([(10, 10, 30, 20), (40, 10, 50, 20)])
    points = [Point(12, 15), Point(28, 15), Point(45, 15), Point(15, 45), Point(60, 30)]
    assert match_points(labels, points) == Share(2, 4)
