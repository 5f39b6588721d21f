"""Dask data frames for dtframework. It finds this package through an entry point, so there is nothing to import."""

from dtframework_dask.backend import Dask

__all__ = ["Dask"]
