"""The release number, recorded in every generated file."""

__version__ = "0.3.0"
