"""The data folder, its history, and the takes that become its examples.

See docs/reference/data-folder.md.

`library` has the operations that programs call; their work is in `listing`, `keeping` and
`editing`. Each one reads the folder (`contents`), edits a `draft` of it in memory, and commits that
as one `transaction`, together with its entry in the `history`. `undoing` reverses such entries, and
`migration` makes them for older folders.
"""
