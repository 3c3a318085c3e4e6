"""The rules labeller, and the walk that it shares with a learner. `reference.tables.rules` defines the words."""
