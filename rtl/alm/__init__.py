"""The ALM core: a learner of narrow paths beside an evaluator."""
