"""Whether each fault of a run was given the right cause."""

from collections.abc import Sequence

from benchmarks.simulation.faults import Fault
from benchmarks.simulation.history import History
from stageguard_ros.core.causes import Cause
from stageguard_ros.evaluation.markdown import markdown, share
from stageguard_ros.evaluation.metrics import Counts

# The right cause, and how soon an event must give it. A stall takes 5 s at rest.
RIGHT = {
    Fault.MISS: (Cause.NEVER_GRASPED, 10.0),
    Fault.DROP: (Cause.DROPPED, 3.0),
    Fault.WRONG: (Cause.WRONG_OBJECT, 10.0),
    Fault.BESIDE: (Cause.WRONG_PLACE, 3.0),
    Fault.MOVED: (Cause.UNDONE_BY_SOMETHING_ELSE, 3.0),
    Fault.PAUSE: (Cause.NO_PROGRESS, 10.0),
}


def count_causes(history: History, causes: Sequence[tuple[float, str]]) -> Counts:
    """By fault and by the first cause after it, as in `drop/dropped`. None is `cannot_say`."""
    counts = Counts()
    for time_s, name in (each for each in history.struck if Fault(each[1]) in RIGHT):
        until_s = time_s + RIGHT[Fault(name)][1]
        given = [cause for at_s, cause in sorted(causes) if time_s <= at_s <= until_s]
        counts[f"{name}/{given[0] if given else Cause.CANNOT_SAY.value}"] += 1
    return counts


def cause_table(counts: Counts) -> str:
    rows = {}
    for fault, (right, _) in RIGHT.items():
        given = {cause: counts[f"{fault.value}/{cause.value}"] for cause in Cause}
        total, unsure = sum(given.values()), given[Cause.CANNOT_SAY]
        rows[fault.value] = given[right], total - given[right] - unsure, unsure
    totals = [sum(column) for column in zip(*rows.values(), strict=True)]
    last = ["All", *(share(each, sum(totals)) for each in totals)]
    heads = ["Fault", "Right cause", "Wrong cause", "Cannot say, or no event"]
    return markdown(heads, [*([name, *its] for name, its in rows.items()), last])
