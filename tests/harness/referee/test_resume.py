import shutil

import pytest

from tests.support import Watcher, ga_solution, train

pytestmark = pytest.mark.slow

# Each line keeps state in another place, and all of it reaches the genomes.
FORGETFUL_IF_NOT_SAVED = ga_solution(
    top="""
    import dataclasses, enum, functools, os, random
    from ._tally import count
    from numpy.random import normal

    CALLS, RNG, BIG = 0, np.random.default_rng(), np.zeros(20_000)

    DIARY = os.path.abspath("out/diary.txt")
    os.makedirs("out")
    open("first", "w").close()

    __all__, __private, __dunder__ = ["get_config"], 0, 0

    def underscored():
        global __private, __dunder__
        __private, __dunder__ = __private + 1, __dunder__ + 2
        Dial.__turns, Dial.__sum__ = Dial.__turns + 3, Dial.__sum__ + 4
        random.seed()  # the word numba changes nothing
        return __private + __dunder__ + Dial.__turns + Dial.__sum__ + random.random()

    class Ticker:
        ticks = 0
        def __get__(self, instance, owner):
            self.ticks += 1
            return self.ticks

    class Dial:
        __slots__, __sum__, tick = (), 0, Ticker()
        def early(self): return 1
        def late(self): return 2
        setting = early
    Dial.__turns = 0

    class Phase(enum.Enum):
        EARLY = 1

    @dataclasses.dataclass
    class Tally:
        phase: Phase = Phase.EARLY
        rng: random.Random = dataclasses.field(default_factory=random.Random)
        total = 0

    def counter():
        value = 0
        def bump():
            nonlocal value
            value += 1
            return value
        return bump
    bump = counter()

    def remember(seen=[]):
        seen.append(0)
        remember.calls = getattr(remember, "calls", 0) + 1
        return len(seen) + remember.calls

    @functools.lru_cache
    def cached(x):
        return x
    """,
    reward="global CALLS\nCALLS += 1\nreturn ate_food + 1e-7 * CALLS + 1e-3 * random.random()",
    init="self.calls, self.tally, self.rng, self.corner, self.big = lambda: CALLS, Tally(), RNG, BIG[5:9], BIG",
    tell="""
    Tally.total += 1
    self.corner += 1
    with open(DIARY, "a") as diary, open(".hidden", "a") as hidden:
        diary.write("x"), hidden.write("x")
    if Tally.total == 3:
        Dial.setting = Dial.late
        os.remove("first")
    assert self.rng is RNG and self.big is BIG and isinstance(self.tally, Tally) and self.tally.phase is Phase.EARLY
    mix = self.calls() + Tally.total + bump() + remember() + count() + BIG[6] + cached(1)
    mix += RNG.random() + normal() + np.random.default_rng().random() + random.Random().random()
    mix += underscored() + Dial().setting() + Dial.tick + os.path.getsize(".hidden") + os.path.exists("first")
    mix += os.path.getsize(DIARY) + self.tally.rng.random()
    self.genomes = self.genomes[fitness.argmax()] + np.random.normal(np.sin(mix), 0.3, self.genomes.shape)
    """,
)
TALLY = "N = 0\ndef count():\n    global N\n    N += 1\n    return N\n"


def outcome(run):
    rows = [(row.generation, row.games, row.steps, row.mean_fitness) for row in run.folder.read_history()]
    genomes = [
        run.folder.read_checkpoint(generation).policy.genome.tobytes() for generation in run.folder.checkpoint_paths()
    ]
    return run.record.error, run.record.score, run.record.steps, run.record.warnings, rows, genomes


def interrupted(folder, text, after):
    with pytest.raises(KeyboardInterrupt):
        train(folder, text, generations=33, watcher=Watcher(stop_after=after))


def finish(folder, text):
    watcher = Watcher()
    run = train(folder, text, generations=33, watcher=watcher)
    assert run.record.error is None
    return run, " ".join(watcher.notes)


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    """The outcome of the plain solution."""
    return outcome(finish(tmp_path_factory.mktemp("calm"), ga_solution())[0])


@pytest.fixture(scope="module")
def half_done(tmp_path_factory):
    interrupted(folder := tmp_path_factory.mktemp("half_done"), ga_solution(), after=14)
    return folder


def test_a_resumed_run_ends_bit_for_bit_as_if_undisturbed(tmp_path):
    for folder in ("calm", "disturbed"):
        (tmp_path / folder / "solutions").mkdir(parents=True)
        (tmp_path / folder / "solutions" / "_tally.py").write_text(TALLY)
    interrupted(tmp_path / "disturbed", FORGETFUL_IF_NOT_SAVED, after=14)
    interrupted(tmp_path / "disturbed", FORGETFUL_IF_NOT_SAVED, after=30)  # between a checkpoint and its saved state

    run, notes = finish(tmp_path / "disturbed", FORGETFUL_IF_NOT_SAVED)

    assert notes == "resumed after generation 20"
    assert outcome(run) == outcome(finish(tmp_path / "calm", FORGETFUL_IF_NOT_SAVED)[0])
    assert not (run.folder.path / "resume.state").exists()


def test_a_solutions_own_jitted_randomness_repeats_and_resumes(tmp_path):
    top = """
    import numba, random

    @numba.njit
    def draw(seed):
        drawn = np.random.random() + random.random()
        random.seed(seed)
        return drawn
    """
    text = ga_solution(top=top, tell="random.seed(); self.genomes = self.genomes + draw(random.randrange(99))")
    interrupted(tmp_path / "disturbed", text, after=14)
    run, notes = finish(tmp_path / "disturbed", text)
    assert notes == "resumed after generation 10"
    assert outcome(run) == outcome(finish(tmp_path / "calm", text)[0])


def test_state_that_cannot_be_saved_starts_the_run_again_and_says_so(tmp_path, calm):
    text = ga_solution(init="self.schedule = (n for n in range(99))")
    interrupted(tmp_path / "disturbed", text, after=14)
    run, notes = finish(tmp_path / "disturbed", text)
    assert "starting again" in notes
    assert "cannot be saved" in notes
    assert outcome(run) == calm


@pytest.mark.parametrize(("file", "keep"), [("resume.state", 0.9), ("resume.state", 0.01), ("history.jsonl", 0.2)])
def test_damage_starts_the_run_again(tmp_path, half_done, calm, file, keep):
    shutil.copytree(half_done, tmp_path / "disturbed")
    (path,) = tmp_path.rglob(file)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * keep)])
    run, notes = finish(tmp_path / "disturbed", ga_solution())
    assert "starting again" in notes
    assert outcome(run) == calm
