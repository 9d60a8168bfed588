"""Carrying out what an actions file says that gestures do. See docs/reference/actions.md.

`config` reads the file and `editing` changes it. The daemon starts `runner` as a process of its
own, and the two exchange `messages`. Each kind of action has a module in `outputs`.
"""
