from skulens.registry.detector_scores import compare_detectors, held_out_origin
from skulens.registry.tables import ModelRow
from tests.support.detectors import result_of


def trained(id, start, ap50, **result):
    return ModelRow(id=id, origin=held_out_origin(result_of(ap50, **result), dataset="scans", start=start))


def compared(model, active):
    found = compare_detectors(model, active)
    return found and (found.ap50, found.active_ap50)


def test_detectors_are_compared_only_on_an_exam_that_both_took():
    built_in = ModelRow(id="built-in", origin={"held_out": "a manifest may say anything"})
    first, sibling = trained("first", "built-in", 0.7), trained("sibling", "built-in", 0.6)
    later = trained("later", "first", 0.9, exam="two", baseline=0.8)
    assert (compared(first, built_in), compared(built_in, first)) == ((0.7, 0.5), (0.5, 0.7))
    assert (compared(later, first), compared(first, later)) == ((0.9, 0.8), (0.8, 0.9))
    assert compared(sibling, first) == (0.6, 0.7)
    assert compared(later, built_in) is compared(sibling, later) is None
