"""pikes refs blame names the planted site, and says when it cannot."""

import json
from collections import Counter
from pathlib import Path

import histories
import pytest
from harness import PIKES, SANITIZE, pikes


class Log:
    def __init__(self):
        self.records, self.counts = [], Counter()

    @property
    def text(self):
        return "".join(self.records)

    def add(self, header, path):
        frames = reversed(path.split(">>"))
        self.records.append(
            f"\n{header}\n" + "".join(f"#{n}: {f}\n" for n, f in enumerate(frames, 1))
        )

    def call(self, serial, *paths, name="Foo"):
        """Each path is + or -, and then frames from the outermost."""
        for path in paths:
            self.counts[name, serial] += int(path[0] + "1")
            word = "AddRef" if path[0] == "+" else "Release"
            self.add(
                f"<{name}> {serial:#x}000 {serial} {word} {self.counts[name, serial]}", path[1:]
            )
        return self

    def hold(self, serial, holder, path):
        word = "AddRef" if path[0] == "+" else "Release"
        self.add(f"<?> {serial:#x}000 {serial} nsCOMPtr{word} 1 {holder:#x}", path[1:])
        return self

    def blame(self, *options, status=3):
        result = pikes(
            "refs", "blame", "-", "--format=json", *options, input=self.text, status=status
        )
        return json.loads(result.stdout)["objects"]

    def report(self):
        return pikes("refs", "blame", "-", input=self.text, status=None).stdout


def sites(found):
    return [s["stack"][s["site"]]["function"] for s in found["suspects"]]


def test_balanced_objects_overrule_scope():
    log = Log()
    for serial in range(1, 9):
        log.call(serial, "+main>>Make", "+main>>Give")
        log.call(
            serial,
            *["+main>>Swap+0x1", "-main>>Later"][: 1 if serial > 6 else 2] * (serial % 3 + 1),
        )
        log.call(serial, "-main>>Swap+0x2", "-main>>End")
    found = log.blame()
    assert [(o["serial"], o["group"], sites(o)[0]) for o in found] == [
        (7, 0, "Swap"),
        (8, 0, "Swap"),
    ]
    assert found[0]["suspects"][0]["partner"][0]["function"] == "Later"
    assert [o["serial"] for o in log.blame("--object=Foo:8")] == [8]
    assert "2 objects of Foo" in log.report()


def test_it_says_when_it_cannot_tell():
    log = Log().call(1, "+main>>Make", "+main>>One", "+main>>Two", "-main>>Three", "-main>>Four")
    (found,) = log.blame()
    assert not found["certain"]
    assert {"One", "Two"} <= set(sites(found))
    assert "Cannot tell" in log.report()


@pytest.mark.parametrize(
    "machinery",
    [
        "RefPtr<a::Foo<int> >::operator=(Foo*)>>Foo::AddRef()>>NS_LogAddRef",
        "g_object_ref>>???[/usr/lib/libgobject-2.0.so.0 +0x10]",
        "shared_ptr (/usr/include/c++/12/bits/shared_ptr.h:204)>>void std::_Sp<2>::_M_add()",
        "foo_ref",
    ],
)
def test_the_site_is_beyond_the_machinery(machinery):
    assert sites(Log().call(1, f"+main>>cache_ref_all>>{machinery}").blame()[0]) == [
        "cache_ref_all"
    ]


@pytest.mark.parametrize("counter", ["packet_ref", "dialog_ref", "Catalog::ref()", "foo_ref"])
@pytest.mark.parametrize("caller", ["cache_ref", "pk_client_hold", "MaybeAddRef"])
def test_only_the_innermost_function_with_a_counters_name_is_passed_over(caller, counter):
    (found,) = Log().call(1, f"+main>>{caller}>>{counter}>>pikes_ref_log").blame()
    assert sites(found) == [caller]


LAMBDAS = ["Async(Foo*)::{lambda()#1}", "Async::{unnamed type}", "Async(Foo*)::$_0"]


@pytest.mark.parametrize("closure", LAMBDAS)
@pytest.mark.parametrize("leaked", ["Open", "Put", "Async(Foo*)"])
def test_a_factory_a_table_and_a_lambda_are_told_apart(closure, leaked):
    releases = {
        "Async(Foo*)": f"-start_thread>>std::thread::run()>>{closure}::operator()()",
        "Open": "-main (a.cpp:4)",
        "Put": "-main (a.cpp:5)>>Drop",
    }
    log = Log()
    for serial in range(1, 7):
        log.call(serial, "+main (a.cpp:1)>>Open", "+main (a.cpp:2)>>Put")
        log.call(serial, "+main (a.cpp:3)>>Async(Foo*)")
        log.call(serial, *(path for by, path in releases.items() if (serial, by) != (6, leaked)))
    (found,) = log.blame()
    assert sites(found)[0] == leaked


def test_a_release_too_many():
    log = Log()
    for serial in (1, 2, 3):
        log.call(serial, "+main>>Make", *["-main>>Peek"] * (serial == 3), "-main>>End")
    log.records = [log.text.replace("Release -1", "Release 4294967295")]
    (found,) = log.blame()
    assert (found["kind"], found["balance"], sites(found)[0]) == ("extra-release", -1, "Peek")


def test_a_cycle_comes_before_what_it_holds():
    log = Log()
    for serial, holder, path in ((3, 0x2010, "Own"), (1, 0x2008, "Back"), (2, 0x1008, "Forth")):
        log.add(f"<Foo> {serial:#x}000 {serial} Ctor (32)", "main")
        log.call(serial, f"+main>>{path}").hold(serial, holder, f"+main>>{path}")
    found = [(o["serial"], o["kind"], o["suspects"][0]["owner"]["serial"]) for o in log.blame()]
    assert found == [(1, "cycle", 2), (2, "cycle", 1), (3, "held", 2)]
    first = log.call(1, "+main>>Outside").blame()[0]
    assert (first["kind"], sites(first)[0]) == ("leak", "Outside")


def test_a_long_chain_of_holders():
    log = Log()
    for serial in range(1, 20001):
        log.call(serial, "+Link").hold(serial, (serial + 1) * 0x1000 + 8, "+Link")
    found = log.blame()
    assert (found[0]["serial"], found[0]["kind"], found[-1]["group"]) == (20000, "leak", 1)


def test_moves_and_holders_that_were_copied_as_memory():
    log = Log().call(1, "+main>>Make").hold(1, 0x70, "+main>>Make")
    log.hold(1, 0x70, "-main>>Move").hold(1, 0x80, "+main>>Move")
    (found,) = log.blame()
    assert (sites(found), found["suspects"][0]["holder"]) == (["Move"], "0x0080")
    log.call(1, "+main>>Forgot").hold(1, 0x90, "-main>>Make").call(1, "-main>>Make")
    assert sites(log.blame()[0])[0] == "Forgot"


def test_threads_may_log_out_of_order_but_missing_calls_are_told():
    log = Log()
    for call in ("AddRef 1", "AddRef 3", "AddRef 2", "Release 1", "Release 0", "Release 2"):
        log.add(f"<Foo> 0x10 1 {call}", "main")
    assert log.report() == "1 object: none at fault.\n"
    for call in ("AddRef 1", "AddRef 3", "Release 2", "Release 1"):
        log.add(f"<Foo> 0x20 2 {call}", "main")
    (found,) = log.blame()
    assert (found["kind"], found["balance"], found["adds_up"]) == ("unexplained", 1, False)
    assert "do not add up" in log.report()


def test_references_that_are_meant_to_stay():
    log = Log().call(1, "+main>>Service::Get()")
    Path("list").write_text("Service::Get\n")
    assert log.blame("--exclude=list", status=0) == []
    log.add("<Foo> 0x1000 1 Keep 0", "main>>Service::Get()")
    assert log.report() == "1 object: none at fault, 1 alive by right.\n"
    assert sites(log.call(1, "+main>>Forgot").blame()[0])[0] == "Forgot"


def test_an_object_with_thousands_of_stacks():
    log = Log().call(1, "+main>>Make+0x1")
    for n in range(3000):
        log.call(1, *[f"+main>>F{n}+0x1", f"-main>>F{n}+0x2"][: 1 + (n != 1234)])
    assert sites(log.call(1, "-main>>Make+0x2").blame()[0])[0] == "F1234"


def test_planted_faults_are_named_first():
    programs = [histories.Program(seed) for seed in range(20 if SANITIZE else 200)]
    right = sum(histories.names_planted_site(p, histories.blame(PIKES, p)) for p in programs)
    assert right >= (0.8 if SANITIZE else 0.95) * len(programs)


def test_correct_programs_have_no_faults():
    for seed in range(10 if SANITIZE else 60):
        assert histories.blame(PIKES, histories.Program(seed, faulty=False)) == []
