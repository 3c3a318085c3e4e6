"""`inkcell stream`: a tracker on a file or a pipe of any length.

`setup` makes the tracker, `job` gives it each frame, and `results` writes what comes of that at once. Only a
`history` of bounded size is kept, for the `report`.
"""
