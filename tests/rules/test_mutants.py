"""Takes one rule at a time out of server/state/rules, and expects the checker to find the harm."""

import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RULES = ROOT / "server/state/rules"
COMPILER = ["c++", "-std=c++20", f"-I{ROOT}"]

COPIES = "backups and copies"
SOURCE = "transfers, with faults at the source"
DESTINATION = "transfers, with faults at the destination"
TWINS = "two processes in one slot"
RESTORE = "a restored etcd and a lost disk"

# The rule; then its file, its text and what replaces that; and the world that shows the harm.
MUTANTS = {
    "a reservation goes to the witness": (
        "events.cc",
        "  WriteWitness(transition, News::kNone);\n  return",
        "return",
        COPIES,
    ),
    "a reservation goes to the journal": (
        "events.cc",
        "WriteJournal(transition);\n  WriteWitness",
        "WriteWitness",
        RESTORE,
    ),
    "an act goes to the witness": (
        "events.cc",
        "WriteWitness(transition, News::kAct);",
        "",
        COPIES,
    ),
    "a copy of a witness locks": (
        "key.cc",
        "key.witness == WitnessKind::kNoAuthenticFile ||",
        "",
        COPIES,
    ),
    "a rollback locks": ("key.cc", "|| key.record.rolled_back", "", "rollbacks"),
    "a disabled key does not sign": ("key.cc", "&& key.record.disabled", "&& false", "disabling"),
    "a restored journal does not enable": (
        "merge.cc",
        "HeedRefusals(witness, journal);",
        "witness.disabled = journal.disabled;",
        "disabling",
    ),
    "recovery closes the open shares": (
        "events.cc",
        "= DistrustedRecord(",
        "= SettledRecord(",
        COPIES,
    ),
    "recovery unlocks": ("events.cc", "record.rolled_back = false;", "", "rollbacks"),
    "only unused leaves go back": (
        "key.cc",
        "? key.reservation.size() : 0",
        "? marked.mark : 0",
        COPIES,
    ),
    "leaves go back only from the mark": ("key.cc", "at_mark && !marked", "!marked", TWINS),
    "a failed return ends the reservation": (
        "events.cc",
        "before.reservation = {};",
        "",
        "lost disks",
    ),
    "a receipt proves a rollback": (
        "key.cc",
        "return went_back ?",
        "return went_back ? Proof::kNothing : false ?",
        "rollbacks",
    ),
    "a share closes as it departs": ("transfer.cc", "share.mark = record.share_size;", "", SOURCE),
    "a share takes its mark along": ("transfer.cc", "= gone.departure->mark", "= 0", SOURCE),
    "a share arrives once": ("transfer.cc", "&& !Has(noted, share)", "", DESTINATION),
    "etcd raises a replica's marks": (
        "merge.cc",
        "RaiseMark(record, ours, shared.mark);",
        "",
        "lost disks",
    ),
    "a restore makes marks doubtful": ("merge.cc", "ours.doubtful = true;", "", RESTORE),
    "a sure mark ends a doubt": ("merge.cc", "&& !etcd_is_sure", "", "lost disks"),
}


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    sources = [*RULES.glob("*.cc"), *Path(__file__).parent.glob("*.cc")]
    subprocess.run([*COMPILER, "-O1", "-c", *sources], cwd=folder, check=True)
    return list(folder.glob("*.o"))


@pytest.mark.parametrize("rule", MUTANTS)
def test_taking_out_a_rule_gives_a_counterexample(rule, objects, tmp_path):
    name, text, replacement, world = MUTANTS[rule]
    source = (RULES / name).read_text()
    assert source.count(text) == 1
    mutant = tmp_path / name
    mutant.write_text(source.replace(text, replacement))
    others = [path for path in objects if path.stem != mutant.stem]
    subprocess.run([*COMPILER, mutant, *others, "-o", tmp_path / "checker"], check=True)
    checked = subprocess.run([tmp_path / "checker", world], capture_output=True, text=True)
    print(checked.stdout)
    assert "broken promise" in checked.stdout
