import numpy as np
import pytest

from streamrec.errors import StreamrecError
from streamrec.files import read_labels, write_labels
from streamrec.frames import Layout
from streamrec.recording import Recording, Span

SPANS = (Span(0.5, 1.25, "wave"), Span(62.0, 63.5, "café 停"))


@pytest.fixture
def read(tmp_path):
    def read(text, name="a.labels.csv", recording=None):
        (tmp_path / name).write_bytes(text.encode())
        return read_labels(tmp_path / name, recording)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "start,end,label\n0.5,1.25,wave\n62,63.5,café 停",
        "\ufeffStart;END; Label \r\n0,5;1,25;wave\r\n;;\r\n62;63,5;cafe\u0301 停\r\n",
        "Take 3\n\ngesture\tnote\tend (s)\tstart (s)\ncafé 停\t\t63.5\t62\nwave\tgood\t1.25\t.5\n",
        'start,end,label\n0:00.5,0:01.25,"wave"\n1:02,0:01:03.5, café 停\n',
        "start,end,label\n0.5,1.25,wave\n62,63.5,café 停\n70,7",
        "label,start,end\nwave,0.5,1.25\ncafé 停,62,63.5\nwave,70,7",
        "0.5,1.25,wave\n62,63.5,café 停\n",
        "0.500000\t1.250000\twave\n\\\t100.0\t900.0\n62.000000\t63.500000\tcafé 停\n",
        "0,500000\t1,250000\twave\r\n62,000000\t63,500000\tcafé 停\r\n",
    ],
)
def test_labels_as_people_save_them(read, text):
    assert read(text) == SPANS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,end\n1,2\n", "line 2: the 'label' cell is empty"),
        ("start,duration,label\n1,2,a\n", "no header row with the columns start, end and label"),
        ("start,end,label\n2,1,a\n", "line 2: the end, 1, must come after the start, 2"),
        ("start,end,label\n1,2,a\n\nsoon,4,a\n", "line 4: 'soon' in column 'start'"),
        ("start,end,label\n1,5,2,5,a\n", "line 2: has more cells"),
        ('start,end,label\n1,2,"a\n3,4,b\n', "line break"),
        ("start,end,label\n1,2," + "a" * 201 + "\n", "line 2: .* longer than 200"),
        ("1\t2\ta\n3\t4\t\n", "line 2: the 'label' cell is empty"),
    ],
)
def test_wrong_labels(read, text, message):
    with pytest.raises(StreamrecError, match=rf"a\.labels\.csv.*{message}"):
        read(text)


def test_spans_must_fall_in_their_recording(read):
    recording = Recording.of([100, 110], Layout(channel_names=("a",)), channels=np.zeros(2))
    with pytest.raises(StreamrecError, match=r"line 2: 1\.0 to 2\.0 is outside"):
        read("start,end,label\n1,2,a\n", recording=recording)
    for track in ("1\t2\ta\n", "101\t102\ta\n"):
        assert read(track, "a.txt", recording) == (Span(101, 102, "a"),)


def test_written_labels_come_back_and_are_never_formulas(tmp_path):
    labels = ["=cmd()", "'=x", "'tis", "-1", 'a,"b"', "a;=b", "#1", "@a"]
    spans = tuple(Span(i + 0.1, i + 0.7, label) for i, label in enumerate(labels))
    write_labels(spans, tmp_path / "a.labels.csv")
    assert read_labels(tmp_path / "a.labels.csv") == spans
    assert '"\'=cmd()"' in (tmp_path / "a.labels.csv").read_text()
