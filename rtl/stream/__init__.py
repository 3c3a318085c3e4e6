"""The core for streams that never stop. It is the host of an ordinary job core, and knows no algorithm."""
