"""The labeller of sparse cells, and its hash table. `reference.tables.hashing` defines their words."""
