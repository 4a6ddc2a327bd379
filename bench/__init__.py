"""Races Thalweg against its peers. Run `python -m bench --help` at the top of the checkout."""
