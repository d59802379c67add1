from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.game.rules import DX, DY, LEFT, RIGHT, STRAIGHT
from harness.solo.stages import Apples, StageGame


def new_game(stage, width=20, height=20, starve=10_000, seed=0, **apples):
    return StageGame(stage, width, height, starve, Apples(**apples), seed)


def tour(state):
    """The move along a cycle through every cell of a board of even height."""
    (x, y), last = state.snake[0], state.width - 1
    if x == 0:
        heading = 0 if y else 1
    elif y % 2 == 0:
        heading = 1 if x < last else 2
    else:
        heading = 3 if x > 1 or y == state.height - 1 else 2
    return {0: STRAIGHT, 1: RIGHT, 3: LEFT}.get((heading - state.direction) % 4)


def toured(game):
    """Every state of a game that follows the cycle."""
    while tour(game.state) is None:
        game.state = game.state._replace(direction=(game.state.direction + 1) % 4)
    states = [game.state]
    while not game.state.ending:
        game.step(tour(game.state))
        states.append(game.state)
    return states


def test_the_fixed_stages_start_as_specified():
    first, second = new_game(1, 9, 7).state, new_game(2, 12, 9, stage2_fixed_apples=14).state
    assert (first.snake, first.direction, first.apples) == (((2, 0),), 1, ((4, 3),))
    assert (second.snake, second.direction) == (((6, 4),), 1)
    assert second.apples == (
        *((1, 1), (10, 1), (1, 7), (10, 7), (6, 1), (6, 7), (1, 4), (10, 4), (4, 1), (8, 7), (1, 3), (10, 6)),
        *((2, 1), (5, 1)),
    )


def test_more_apples_than_cells_fill_the_board():
    state = new_game(2, 5, 5, stage2_fixed_apples=99).state
    assert len({*state.apples, *state.snake}) == 25 == len(state.apples) + 1


def test_random_stages_start_in_the_centre_with_any_heading_and_any_apple():
    states = [new_game(3, 6, 5, seed=seed).state for seed in range(400)]
    assert {state.snake for state in states} == {((3, 2),)}
    assert {state.direction for state in states} == {0, 1, 2, 3}
    assert len({state.apples for state in states}) == 29


@pytest.mark.parametrize(("stage", "eaten"), [(1, 1), (2, 4), (3, 1), (4, 4), (5, 10), (6, 20), (7, 30)])
def test_each_stage_is_passed_at_its_goal(stage, eaten):
    last = toured(new_game(stage, 10, 10))[-1]
    assert (last.ending, last.eaten, last.has_passed) == ("goal", eaten, True)


def test_apples_are_replaced_oldest_first_and_stage_7_adds_more():
    states = toured(new_game(7, 10, 10, stage7_goal_apples=45))[:-1]
    assert {state.eaten: len(state.apples) for state in states} == {n: min(2 + n // 5, 8) for n in range(45)}
    for before, after in pairwise(states):
        kept = tuple(apple for apple in before.apples if apple != after.snake[0])
        assert after.apples[: len(kept)] == kept


def test_without_a_goal_the_stage_is_passed_when_no_cell_is_left_for_an_apple():
    last = toured(new_game(6, 6, 6, stage6_goal_apples=0))[-1]
    assert (last.ending, last.has_passed, len(last.snake), len(last.apples)) == ("full board", True, 34, 2)


@pytest.mark.parametrize(("height", "lengths"), [(6, [2, 3, 3]), (5, [2, 2, 2])])
def test_the_snake_unfolds(height, lengths):
    game = new_game(1, 9, height)
    assert [game.step(STRAIGHT) or len(game.state.snake) for _ in lengths] == lengths


def test_eating_while_unfolding_leaves_no_false_segment():
    game = new_game(2)
    game.state = game.state._replace(apples=((11, 10), (1, 1)))
    assert [game.step(STRAIGHT) or len(game.state.snake) for _ in range(4)] == [2, 3, 4, 4]
    assert game.state.snake == ((14, 10), (13, 10), (12, 10), (11, 10))


def test_the_tail_may_be_followed_but_the_body_kills():
    square = ((5, 5), (5, 6), (6, 6), (6, 5))
    game = new_game(5)
    game.state = before = game.state._replace(snake=square, direction=0, eaten=1, apples=((0, 0),))
    game.step(RIGHT)
    assert (game.state.ending, game.state.snake[0]) == ("", (6, 5))
    game.state = before = before._replace(snake=(*square, (6, 4)), eaten=2)
    game.step(RIGHT)
    assert game.state == before._replace(direction=1, ending="body")


def test_a_circling_snake_starves():
    game = new_game(1, starve=50)
    while not game.state.ending:
        game.step(RIGHT)
    assert (game.state.ending, game.state.ticks, game.state.has_passed) == ("starved", 50, False)


@given(st.integers(1, 7), st.integers(5, 8), st.integers(0, 99), st.lists(st.integers(0, 2), min_size=30, max_size=60))
def test_any_play_keeps_the_board_whole(stage, side, seed, actions):
    game = new_game(stage, side, side + 1, seed=seed, stage6_fixed_apples=12)
    for action in actions:
        game.step(action)
        now = game.state
        assert len({*now.snake, *now.apples}) == len(now.snake) + len(now.apples)
        assert all(0 <= x < side and 0 <= y <= side for x, y in (*now.snake, *now.apples))
        links = {(a[0] - b[0], a[1] - b[1]) for a, b in pairwise(now.snake)}
        assert links <= set(zip(DX, DY, strict=True))
        assert len(now.snake) == min(now.ticks + 1, (2 if side == 5 else 3) + now.eaten)
        if now.ending:
            break
