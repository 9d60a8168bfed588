"""From pictures to joints, with MediaPipe's models. docs/reference/camera.md is the manual.

    pictures -> pose, hands (regions, networks, smoothing) -> landmarks -> joints

OpenCV and LiteRT are loaded only by `worker`, which is a process of its own. Other programs start
it with `process`, and use only that, `assets`, `landmarks`, `joints` and `preview`.
"""
