import numpy as np

from harness.game.seeds import held_out_seeds, training_seeds, validation_seeds


def test_no_game_is_in_two_streams():
    training = [training_seeds(seed, generation, range(64), 5) for seed in range(4) for generation in range(1, 30)]
    seeds = np.concatenate([*training, validation_seeds(), held_out_seeds()])
    assert len(np.unique(seeds)) == len(seeds) == 4 * 29 * 320 + 2000


def test_a_genomes_games_do_not_depend_on_the_others():
    assert training_seeds(7, 3, [5], 4).tolist() == training_seeds(7, 3, range(8), 4)[20:24].tolist()


def test_the_graded_games_never_change():
    """Stored scores would no longer compare with new ones."""
    assert (validation_seeds()[-1], held_out_seeds()[-1]) == (15107558918178375816, 97171235494973720)
