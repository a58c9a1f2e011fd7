"""The subcommands of ``srlib``, one to a module.

Each has ``add_arguments(parser)``, which sets ``run(args)`` as its default.
``run`` prints its results, raises on bad input and warns of doubts. :mod:`srlib.cli`
turns errors and warnings into single lines.
"""
