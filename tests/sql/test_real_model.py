"""The loop on a small real model. benchmarks/sql_check.py measures how often it is right."""

import pytest

from lastgood.sql.guard import inspect
from lastgood.sql.loop import COACHING_ROUNDS
from tests.sql.scoring import try_question
from tests.support.local_model import LocalModel

pytestmark = pytest.mark.model

QUESTIONS = [
    {"goal": "How many rows does the orders table have?", "gold": "SELECT count() FROM orders"},
    {
        "goal": "Number of products in each category, by category name",
        "gold": "SELECT category, count() FROM products GROUP BY category",
    },
]


def test_a_real_model_answers_plain_questions(shop):
    endings = []
    with LocalModel("360M") as server:
        for case in QUESTIONS:
            ending, loop = try_question(case, shop, server)
            endings.append(ending)
            assert 1 <= loop.writer.requests <= 1 + COACHING_ROUNDS
            assert loop.writer.tokens_in > loop.writer.tokens_out > 0
            passed = [one.candidate for one in loop.attempts if not one.candidate.fault]
            assert not any(inspect(one.sql, shop.catalog).fault for one in passed)
    assert any(ending.startswith("right") for ending in endings), endings
