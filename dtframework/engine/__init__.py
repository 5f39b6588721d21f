"""The growth loop. It knows the strategy interfaces and `sources.base`, but no concrete strategy and no rows.

Start at `grow.grow`. The words for things are explained in `dtframework.sources`.
"""
