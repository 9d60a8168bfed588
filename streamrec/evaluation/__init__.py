"""How well a model does on labelled data. docs/reference/evaluating.md explains the figures.

`trials` runs the model through `watching`, `truth` sorts the labels into levels, and `matching`
sets the events against them. `figures`, `rates` and `curves` count, and `terminal`, `report` and
`result` show the outcome. `tuning` repeats such trials to meet a `budget` of false events.
"""
