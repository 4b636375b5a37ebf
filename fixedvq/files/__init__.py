"""Writing outputs safely, and reading the text files that users write."""
