"""The user's own names for parts, typed or in a file."""

import pytest

from streamrec.errors import StreamrecError
from streamrec.files import ReadOptions, read_recording
from streamrec.files.options import parse_names
from streamrec.frames import Layout


@pytest.mark.parametrize(
    "text",
    [
        "from,to\n0041,head\nMuñeca izq,left_hand\n",
        "\ufeffMy suit;\r\n;\r\nTo; From \r\nhead;0041\r\n;\r\nleft_hand;Muñeca izq\r\n",
        'from\tnote\tto\n"0041"\t\thead\nMuñeca izq\tloose\tleft_hand\n0041\tagain\thead',
    ],
)
def test_maps_as_people_save_them(tmp_path, text):
    (path := tmp_path / "names.csv").write_bytes(text.encode())
    assert parse_names([str(path)]) == {"0041": "head", "Muñeca izq": "left_hand"}


def test_a_part_cannot_have_two_names(tmp_path):
    (path := tmp_path / "names.csv").write_text("from,to\nimu1,head\nimu1,chest\n")
    with pytest.raises(StreamrecError, match="line 3: 'imu1' is already 'head'"):
        parse_names([str(path)])
    with pytest.raises(StreamrecError, match="'imu1' both 'head' and 'chest'"):
        parse_names(["imu1=head,imu1=chest"])


def test_a_map_finds_headings_in_another_letter_case(tmp_path):
    (path := tmp_path / "take.csv").write_text("T,WAND.X,WAND.Y,WAND.Z\n0,1,2,3\n1,2,3,4\n")
    options = ReadOptions(names={"wand": "right_hand"})
    assert read_recording(path, options).layout.joints == ("right_hand",)
    assert options.renamed(Layout(("WAND", "wand"))).joints == ("WAND", "right_hand")
