"""What a series does to a copy of a package, and writing that as a folder, a layer or an image."""
