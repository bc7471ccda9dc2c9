import pytest

from lastgood.jobs.judge.agreement import Agreement, sentence


def figures(*groups):
    tally = Agreement()
    for count, *one in groups:
        for _ in range(count):
            tally.add(*one)
    return tally.figures()


def test_kappa_on_a_worked_example():
    # Agreement 0.7, and by chance 0.5 * 0.6 + 0.5 * 0.4.
    found = figures((20, "y", "y", 90), (5, "y", "n", 90), (10, "n", "y", 90), (15, "n", "n", 90))
    assert (found["agreement"], found["kappa"]) == pytest.approx((0.7, 0.4))
    assert (found["confidence_auc"], found["confidence_predicts"]) == (0.5, False)


def test_a_judge_that_always_says_the_same_has_no_kappa_to_its_credit():
    assert figures((90, "y", "y", 90), (10, "n", "y", 90))["kappa"] == 0
    assert figures((9, "y", "y", 90))["kappa"] is None
    assert figures() is None


def test_confidence_predicts_when_wrong_answers_come_with_less_of_it():
    found = figures((30, "y", "y", 95), (10, "n", "n", 60), (8, "n", "y", 60), (2, "y", "n", 95))
    assert found["confidence_auc"] == pytest.approx((30 * 8 + (30 * 2 + 10 * 8) / 2) / 400)
    assert [(band["right"], band["items"]) for band in found["by_confidence"]] == [(10, 18), (30, 32)]
    assert "confidence predicts being right" in sentence(found, "people")


def test_a_few_answers_prove_nothing_about_confidence():
    assert figures((30, "y", "y", 95), (2, "n", "y", 10))["confidence_predicts"] is None
