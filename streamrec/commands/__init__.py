"""The commands that control a running daemon. See docs/reference/control.md.

`schema` has a class for each command, `codec` turns them into bytes and back, and `control` sends
them. The types of the replies are in `streamrec.protocol.replies`.
"""

from streamrec.commands.codec import decode_reply, encode, pack, parse, unpack  # noqa: F401
from streamrec.commands.control import Control, fetch_status  # noqa: F401
from streamrec.commands.schema import *  # noqa: F403
