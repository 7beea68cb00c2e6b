"""Time whole processes side by side. No NumPy here: a child's peak memory counts its parent's."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field


@dataclass
class Run:
    seconds: float
    megabytes: float
    output: str

    @property
    def json(self):
        return json.loads(self.output)

    def __str__(self):
        return f"{self.seconds:.3g} s, {self.megabytes:,.0f} MB"


@dataclass
class Command:
    words: list
    env: dict = field(default_factory=dict)
    times_itself: bool = False

    def run(self):
        with tempfile.TemporaryFile("w+") as output:
            start = time.perf_counter()
            child = subprocess.Popen(map(str, self.words), stdout=output, env=os.environ | self.env)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            if status:
                sys.exit(f"failed: {self.words}")
            output.seek(0)
            peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
            result = Run(seconds, peak, output.readline())
        if self.times_itself:
            result.seconds = result.json["seconds"]
        return result


def fastest(commands):
    """Of several settings of one peer, the one that serves it best."""
    return min(commands, key=lambda command: command.run().seconds)


def compare(commands, rounds):
    """Each command's median run. They take turns, so that a noisy minute hits all alike."""
    runs = zip(*[[command.run() for command in commands] for _ in range(rounds)], strict=True)
    return [
        Run(
            statistics.median(run.seconds for run in own),
            max(run.megabytes for run in own),
            own[0].output,
        )
        for own in runs
    ]
