"""report --diff --max-growth fails on planted growth, and not on the noise of sampling."""

import json
import random

import planted
import pytest
from harness import BUILD, pikes
from planted import MS


def write(name, seed, parse=0.2, samples=2000, slow=1.0, tail=1.0, regions=400, start=0):
    """`parse` is a share. `slow` scales all requests, and `tail` the slowest fifth."""
    chance, trace = random.Random(seed), planted.Trace()
    others = [["main", f"work{number}"] for number in range(20)]
    for i in range(samples):
        is_parsing = chance.random() < parse
        trace.sample(
            start + i * MS, ["main", "load", "parse"] if is_parsing else chance.choice(others)
        )
    for i in range(regions):
        scale = slow * (3 * tail if chance.random() < 0.2 else 1)
        trace.event(start + 100 * i * MS, "Request", 1)
        trace.event(
            start + 100 * i * MS + int(scale * MS * chance.lognormvariate(0, 0.3)), "Request", 2
        )
    return trace.write(BUILD, name)


def failing(*bounds, new=("new",), base=("base",), status=None):
    words = [*(f"--max-growth={bound}" for bound in bounds), *(f"--diff={one}" for one in base)]
    result = pikes("report", *new, *words, "--format=json", status=status)
    names = [
        one["name"]
        for bound in json.loads(result.stdout)["bounds"]
        for one in bound["past"]
        if one["fails"]
    ]
    assert (result.returncode == 3) == bool(names)
    return names


@pytest.mark.release_only
def test_noise_does_not_fail_even_a_bound_of_nothing():
    write("base", 0)
    for seed in range(1, 9):
        write("new", seed)
        assert failing("share=0", "p50=0%", "p99=0ms") == []


def test_a_share_that_grows_fails_with_its_callers():
    write("base", 0), write("new", 1, parse=0.35)
    assert failing("share=5") == ["parse", "load"]
    assert failing("share:lo*=5") == ["load"]
    assert failing("share=20", "share:work*=0") == []
    assert failing("share=5", new=["base"], base=["new"]) == []
    text = pikes("report", "new", "--diff=base", "--max-growth=share=5", status=3).stdout
    assert "Grew: the share of parse itself, from " in text


def test_a_percentile_that_grows_fails():
    write("base", 0, samples=1), write("new", 1, samples=1, tail=3)
    assert failing("p95=20%") == failing("p95:Req*=1ms") == ["Request"]
    assert failing("p50=20%", "p95=400%", "p95=20ms") == []


def test_too_little_evidence_is_told_but_does_not_fail():
    write("base", 0, samples=30, regions=3), write("new", 1, 0.4, samples=30, regions=3, slow=9)
    bounds = "--max-growth=share=1", "--max-growth=p99=10%"
    text = pikes("report", "new", "--diff=base", *bounds).stdout
    assert "Within noise: the share of " in text and "Within noise: p99 of Request" in text


def test_runs_that_differ_among_themselves_widen_the_margin():
    def runs(side, shares):
        return [
            write(f"{side}{i}", i, share, regions=0, start=i * 3000 * MS)
            for i, share in enumerate(shares)
        ]

    assert failing("share=2", base=runs("a", [0.2] * 3), new=runs("b", [0.3] * 3))
    assert not failing("share=2", base=runs("a", [0.1, 0.2, 0.3]), new=runs("b", [0.2, 0.3, 0.4]))


@pytest.mark.parametrize("bound", ["share:prase=5", "p99:Reqest=5%"])
def test_a_bound_that_matches_nothing_is_no_pass(bound):
    write("base", 0, samples=9, regions=9)
    words = "report", "base", "--diff=base", f"--max-growth={bound}"
    assert f"Not checked: {bound}" in pikes(*words, status=4).stdout
    pikes(*words, "--keep-status")


@pytest.mark.parametrize(
    "bound", ["5", "share", "share=5ms", "p99=5", "p100=5%", "p=1%", "share=-1", "p50:=1%"]
)
def test_a_bad_bound_is_refused(bound):
    assert (
        f'not "{bound}"' in pikes("report", "--diff=base", f"--max-growth={bound}", status=2).stderr
    )
