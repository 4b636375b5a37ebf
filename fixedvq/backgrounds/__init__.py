"""The backgrounds that come with the package: their files and their loader."""
