"""Each fuzz target survives its seeds and a fixed run of changes to them."""

import fuzz_seeds
import pytest
from harness import BUILD, run

# For each seed. These targets' inputs take longer.
ROUNDS = {
    "edit": 100,
    "elf": 150,
    "etl": 400,
    "evtx": 300,
    "mof": 300,
    "names": 300,
    "perf": 500,
    "refs": 150,
    "schema": 200,
    "wpp": 200,
}


@pytest.mark.parametrize("target", fuzz_seeds.TARGETS)
def test_changed_seeds_crash_nothing(target):
    rounds = ROUNDS.get(target, 1000)
    seeds = fuzz_seeds.write(target, "seeds")
    result = run(BUILD / "tests" / f"fuzz_{target}", rounds, *seeds)
    assert result.stdout == f"{len(seeds) * (rounds + 1)} inputs\n"
