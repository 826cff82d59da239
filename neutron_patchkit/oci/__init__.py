"""Container images: reading them without unpacking, adding a layer, and writing them out."""
