import pytest
from drydock_runner import meter

V2 = "cgroup/memory.events"
V1 = "cgroup/memory/memory.oom_control"
PEAK, LIMIT = "cgroup/memory/memory.max_usage_in_bytes", "cgroup/memory/memory.limit_in_bytes"


@pytest.mark.parametrize(
    "after, want",
    [
        ({}, ""),
        ({V2: "max 90\noom 2\noom_kill 2\noom_group_kill 0\n"}, "memory"),
        # To reclaim cached files at the limit is no lack of memory.
        ({V2: "max 90\noom 1\noom_kill 2\noom_group_kill 0\n"}, "starved"),
        ({V2: "max 90\noom 2\noom_kill 1\n"}, ""),
        ({V1: "oom_kill_disable 0\noom_kill 1\n", "cgroup/memory/memory.failcnt": "7\n"}, "memory"),
        ({V1: "oom_kill_disable 0\noom_kill 1\n", "cgroup/memory/memory.memsw.failcnt": "281\n"}, "memory"),
        ({V1: "oom_kill_disable 0\noom_kill 1\n", "cgroup/memory/memory.failcnt": "0\n"}, "starved"),
        ({V1: "oom_kill 1\n", PEAK: "104857600\n", LIMIT: "104857600\n"}, "memory"),
        ({V1: "oom_kill 1\n", PEAK: "4857600\n", LIMIT: "104857600\n"}, "starved"),
        ({"cgroup/pids.events": "max 1\n"}, "processes"),
        ({"cgroup/pids/pids.events": "max 1\n"}, "processes"),
    ],
)
def test_a_kill_is_the_containers_own_only_at_its_limit(write, after, want):
    write(V2, "max 0\noom 1\noom_kill 1\n")
    limits = meter.Limits()
    for path, text in after.items():
        write(path, text)
    assert limits.hit() == want


@pytest.mark.parametrize("cpu, busy, want", [(0.0, False, 10), (2.0, True, 2), (40.0, True, 10)])
def test_the_clock_follows_the_wall_in_sleep_and_the_cpu_at_work(monkeypatch, cpu, busy, want):
    samples, wall = iter([(0.0, False), (cpu, busy)]), [100.0]
    monkeypatch.setattr(meter, "_sample", lambda: next(samples))
    monkeypatch.setattr(meter.time, "monotonic", lambda: wall[0])
    clock = meter.Clock()
    wall[0] += 10
    clock.tick()
    assert clock.seconds == want
