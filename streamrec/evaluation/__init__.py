"""How well a model does on labelled data. docs/reference/evaluating.md explains the figures.

`trials` runs the model, `coverage` times how long its parts were tracked, `truth` sorts the labels
into levels, and `matching` pairs the events with them. `figures`, `rates` and `curves` count, and
`terminal`, `report` and `result` show the outcome. `tuning` repeats such trials to meet a `budget`
of false events.
"""
