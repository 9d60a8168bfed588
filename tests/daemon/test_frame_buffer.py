"""The ring of recent frames, against a plain list of them."""

import numpy as np
import pytest

from streamrec.daemon import frame_buffer
from streamrec.errors import StreamrecError
from streamrec.frames import Frame, Layout

LAYOUT = Layout(channel_names=("a", "b", "c"))


def add(kept, times, layout=LAYOUT):
    for t in times:
        kept.add(Frame("a", None, t, layout, np.full(layout.width, t, "<f4").tobytes()), t)


@pytest.mark.parametrize("seconds", [2, 30])
@pytest.mark.parametrize("rates", [(50, 50), (200, 10), (0.2, 0.2), (10, 200)])
def test_the_last_seconds_are_kept_at_any_rate(rates, seconds):
    random, kept, times = np.random.default_rng(0), frame_buffer.FrameBuffer(), [0.0]
    kept.seconds = seconds
    add(kept, times)
    for rate in rates:
        changed = times[-1]
        while times[-1] < changed + 4 * seconds:
            more = times[-1] + np.cumsum(random.uniform(0.8, 1.2, random.integers(1, 200))) / rate
            add(kept, more.tolist())
            times += more.tolist()
            found = kept.between(-np.inf, np.inf)
            wanted = [t for t in times if t >= times[-1] - seconds]
            if rate > rates[0] and times[-1] < changed + 2 * seconds:  # it has yet to grow
                wanted = wanted[-len(found.t) :]
            assert found.t.tolist() == wanted
            assert np.array_equal(found.values[:, 2], found.t.astype("f4"))
    assert kept.between(times[-1], times[-1]).t.tolist() == times[-1:]


def test_it_begins_afresh_and_keeps_to_its_memory(monkeypatch):
    monkeypatch.setattr(frame_buffer, "MAX_BUFFER_BYTES", 100 * 20)
    kept = frame_buffer.FrameBuffer()
    add(kept, range(5))
    add(kept, [2, 3])
    assert kept.between(0, 9).t.tolist() == [2, 3]
    add(kept, [4], Layout(joints=("tip",)))
    assert kept.between(0, 9).layout.joints == ("tip",)
    add(kept, 5 + np.arange(1000) / 1000)
    assert len(kept.between(0, 9).t) == 100
    kept.clear()
    with pytest.raises(StreamrecError, match="no frames are kept"):
        kept.between(0, 9)


@pytest.mark.parametrize("bunched", [0, 20])
def test_the_ring_soon_has_the_size_that_its_rate_needs(bunched):
    kept, sizes = frame_buffer.FrameBuffer(), []
    kept.seconds = 5
    for t in [*np.arange(-bunched, 0) * 1e-9, *np.arange(1000) / 50]:
        add(kept, [t])
        sizes.append(len(kept._ring) // 20)
    assert len(set(sizes)) <= 3  # each change copies the ring, which slows a crowded daemon
    assert 5 * 50 < sizes[-1] == max(sizes) < 8 * 50
