"""Streams that never stop: each frame is labelled by the fit before it, and clusters keep their identities."""
