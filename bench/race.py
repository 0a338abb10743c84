"""Times a call beside its rivals, and holds the ratio to its row of `targets.py`."""

import statistics
import time

from bench import data
from bench.tables import TABLES, duration, figure
from bench.targets import TARGETS

CLOSE = 1.6  # a rival within this many times the fastest could be the fastest
SLOW_SECONDS = 2  # a library that takes longer is timed once
SHORT_SECONDS = 0.1  # after a shorter turn, a pause would cool the processor more than it helps
WAIT_SECONDS = 0.01
MOST_WAITS = 50
SLOW_RUNS = {}  # (job, library): (seconds, answer)


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def wait_until_idle():
    """After a matrix product, BLAS's threads spin for a tenth of a second, on a core that the next contender needs."""
    for _ in range(MOST_WAITS):
        used = time.process_time()
        time.sleep(WAIT_SECONDS)
        if time.process_time() - used < WAIT_SECONDS / 4:
            return


def near(ours, theirs):
    return abs(ours - theirs) < 1e-5  # several libraries sum in float32


def repeated(call, repeats):
    """For calls too short to time one by one."""

    def several():
        for _ in range(repeats - 1):
            call()
        return call()

    return several


def close_to_fastest(times):
    return {name for name, seconds in times.items() if seconds < CLOSE * min(times.values())}


class Race:
    """The contenders take turns, so that a change in the machine's load meets them all. Figures are medians."""

    def __init__(self, row, benchmark, quick):
        self.row = row
        self.benchmark = benchmark
        self.quick = quick
        self.judged = data.SCALE == 1  # the targets are for the full sizes
        self.misses = []  # which fail the test once it has measured all its rows

    def turns(self, in_full):
        return max(in_full // 2, 1) if self.quick else in_full

    def in_turns(self, ours, rivals, turns, calls=1):
        """We run `calls` times per turn, and each rival once."""
        times = {name: [] for name in rivals}
        total = self.turns(turns) * calls
        rounds = iter(range(total))

        def rivals_turn():
            if next(rounds) % calls == 0:
                for name, call in rivals.items():
                    seconds, _ = timed(call)
                    times[name].append(seconds)
                    if seconds > SHORT_SECONDS:
                        wait_until_idle()

        self.benchmark.pedantic(ours, setup=rivals_turn, rounds=total)
        return self.benchmark.stats["median"], {name: statistics.median(taken) for name, taken in times.items()}

    def rivals(self, title, ours, by_hand, libraries, *, agree=near, quick=(), job=None, turns=4, calls=4, repeats=1):
        """Every rival must agree. Those that could be the fastest then run again, in turns with us.

        `quick` names the libraries that --quick keeps. Rows of one `job` share the runs of slow libraries.
        """
        if self.quick:
            libraries = {name: libraries[name] for name in quick}
        rivals = {name: repeated(call, repeats) for name, call in (by_hand | libraries).items()}
        answer = ours()
        times = {}
        for name, call in rivals.items():
            if repeats > 1:
                call()
            key = job or self.row, name
            times[name], theirs = SLOW_RUNS.get(key) or timed(call)
            assert agree(answer, theirs), name
            if job and name in libraries and times[name] > SLOW_SECONDS:
                SLOW_RUNS[key] = times[name], theirs

        for name, call in rivals.items():
            if times[name] <= SLOW_SECONDS:  # one stall must not keep the fastest rival out of the turns
                times[name] = min(times[name], timed(call)[0])

        contenders = close_to_fastest(times) | close_to_fastest({name: times[name] for name in libraries})
        slow = {name for name in libraries if times[name] > SLOW_SECONDS}
        again = {name: call for name, call in rivals.items() if name in contenders - slow}
        mine, medians = self.in_turns(repeated(ours, repeats), again, turns, calls)
        per_call = {name: seconds / repeats for name, seconds in (times | medians).items()}
        self.record_lead(title, mine / repeats, per_call, libraries)

    def record_lead(self, title, mine, times, libraries):
        floor = TARGETS[self.row]
        ranked = sorted(times, key=times.get)
        lead = {name: seconds / mine for name, seconds in times.items()}
        fastest = ranked[0]
        library = next((name for name in ranked if name in libraries), None)
        TABLES["rivals"].append(
            (
                title,
                duration(mine),
                figure(lead.get("scikit-learn")),
                f"{figure(lead[library])} ({library})" if library else "-",
                f"**{figure(lead[fastest])}** ({fastest})",
                f"{figure(floor.library)}, {figure(floor.any_kind)}",
                figure(floor.goal),
                ", ".join(f"{name} {duration(times[name])}" for name in ranked),
            )
        )
        if self.judged and floor.any_kind is not None:
            assert lead[fastest] >= floor.any_kind, fastest
        if self.judged and floor.library is not None and library:
            assert lead[library] >= floor.library, library

    def relative(self, title, ours, against, baseline, *, turns=21, repeats=1, table="relative"):
        ours()
        baseline()
        mine, times = self.in_turns(repeated(ours, repeats), {against: repeated(baseline, repeats)}, turns)
        theirs = times[against]
        measured = duration(mine / repeats)
        self.record(title, measured, f"{against} {duration(theirs / repeats)}", mine / theirs, table=table)

    def growth(self, title, job_of_size, size, turns=5):
        """`job_of_size(n)` prepares the data, and gives the call to time."""
        small = data.scaled(size)
        title = f"{title}, {size:,} and {10 * size:,}"
        self.relative(title, job_of_size(10 * small), "", job_of_size(small), turns=turns, table="growth")

    def record(self, title, measured, against, ratio, *, part=None, table="relative"):
        """`part` names a further row that the same test measures."""
        ceiling = TARGETS[self.row if part is None else f"{self.row}/{part}"]
        limits = figure(ceiling.ratio), figure(ceiling.goal)
        TABLES[table].append((title, measured, against.strip(), f"**{ratio:.2f}**", *limits))
        if self.judged and ceiling.ratio is not None and ratio > ceiling.ratio:
            self.misses.append(f"{title}: {ratio:.2f} is over {ceiling.ratio}")
