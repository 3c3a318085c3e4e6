"""The command line, file reading and reports."""
